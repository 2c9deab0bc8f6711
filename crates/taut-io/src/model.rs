//! Reading the model of a declared network, and checking that it fits the declaration.

use std::path::Path;

use taut_core::Graph;

use crate::network::read_by;
use crate::onnx::interface::{Interface, adapt};
use crate::vnnlib::type_name;
use crate::{Error, ErrorKind, Network, Normalisation, Role, Tensor, onnx};

/// Reads a model as [`read_network`](crate::read_network) does, for the declared `network`. The
/// graph's outputs are the network's hidden tensors and then the model's outputs.
pub fn read_model(
    path: &Path,
    normalisation: Normalisation,
    network: &Network,
) -> Result<Graph, Error> {
    let misfit = |cause| ErrorKind::Misfit { network: network.name.clone(), cause };
    let mut interface = None;
    let graph = read_by(path, normalisation, |bytes, path| {
        let (graph, found) =
            onnx::parse_adapted(bytes, path, |graph| adapt(graph, network).map_err(misfit))?;
        interface = Some(found);
        Ok(graph)
    })?;
    check(&graph, interface, network).map_err(|cause| Error::new(path, misfit(cause)))?;
    Ok(graph)
}

/// An NNet file has no `interface`.
fn check(graph: &Graph, interface: Option<Interface>, network: &Network) -> Result<(), String> {
    let (inputs, others): (Vec<_>, Vec<_>) =
        network.tensors.iter().partition(|tensor| tensor.role == Role::Input);
    let hidden = others.iter().filter(|tensor| tensor.role == Role::Hidden).count();
    let found = match interface {
        Some(interface) => interface,
        None if hidden > 0 => return Err("an NNet file has no names for hidden tensors".into()),
        None => {
            Interface { inputs: vec![vec![graph.inputs()]], outputs: vec![vec![graph.outputs()]] }
        }
    };
    for (what, model, query) in [
        ("inputs", found.inputs.len(), inputs.len()),
        ("outputs", found.outputs.len() - hidden, others.len() - hidden),
    ] {
        if model != query {
            return Err(format!("the number of {what} is {model}, but the query declares {query}"));
        }
    }
    let shapes = found.inputs.iter().chain(&found.outputs);
    network.tensors.iter().zip(shapes).try_for_each(|(tensor, shape)| fits(graph, tensor, shape))
}

/// Queries often flatten a shape or drop its batch size, which leaves each element in its place.
/// The same sizes in another order, as with channels first for channels last, would not.
fn fits(graph: &Graph, tensor: &Tensor, shape: &[usize]) -> Result<(), String> {
    let Tensor { name, shape: declared, .. } = tensor;
    let sizes = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&size| size != 1));
    let [mut own, mut models] = [sizes(declared), sizes(shape)];
    let differ = own != models;
    own.sort_unstable();
    models.sort_unstable();
    if tensor.range().len() != shape.iter().product() || (differ && own == models) {
        return Err(format!("`{name}` has the shape {shape:?}, but is declared as {declared:?}"));
    }
    if tensor.precision.is_some_and(|precision| precision != graph.precision()) {
        let (actual, declared) = (type_name(Some(graph.precision())), tensor.type_name());
        return Err(format!("`{name}` has the type {actual}, but is declared as {declared}"));
    }
    Ok(())
}
