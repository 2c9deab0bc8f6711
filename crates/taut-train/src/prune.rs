//! Node pruning (Guidotti et al.): removing the neurons or channels whose learned scale is smallest.

use taut_io::layers::{Layer, LayerOp, Model, Slopes};

/// The layers from which a channel can be removed.
pub fn prunable(model: &Model) -> Vec<usize> {
    (0..model.layers.len()).filter(|&layer| path(model, layer).is_some()).collect()
}

/// The layers from `first` to the next with weights, if each alone reads the one before, and those
/// between keep the channels apart.
fn path(model: &Model, first: usize) -> Option<Vec<usize>> {
    let is_plain = |layer: &Layer| matches!(&layer.op, LayerOp::Linear(it) if it.groups == 1);
    let mut path = vec![Some(first).filter(|_| is_plain(&model.layers[first]))?];
    loop {
        let value = path.last()? + 1;
        let reads = |(_, it): &(usize, &Layer)| it.source == value || it.op == LayerOp::Add(value);
        let mut readers = model.layers.iter().enumerate().filter(reads);
        let (next, layer) = readers.next().filter(|_| readers.next().is_none())?;
        path.push(next);
        match layer.op {
            LayerOp::Rectify(_) | LayerOp::MaxPool(_) | LayerOp::AveragePool(..) => {}
            LayerOp::Reshape if layer.shape.len() == 1 => {}
            _ => return is_plain(layer).then_some(path),
        }
    }
}

/// Removes the `share` of the channels of the prunable `layer` that have the smallest `gates`.
pub fn remove_weakest(model: &mut Model, layer: usize, gates: &[f32], share: f64) {
    let channels = gates.len();
    let mut kept = Vec::from_iter(0..channels);
    kept.sort_by(|&a, &b| gates[b].total_cmp(&gates[a]));
    kept.truncate((channels - (share * channels as f64) as usize).max(1));
    kept.sort_unstable();
    // Each list is made of equal parts, one for each channel.
    let keep = |values: &[f32]| -> Vec<f32> {
        let part = values.len() / channels;
        kept.iter().flat_map(|channel| &values[channel * part..][..part]).copied().collect()
    };
    for at in path(model, layer).expect("the layer is prunable") {
        let Layer { op, shape, .. } = &mut model.layers[at];
        match op {
            LayerOp::Linear(next) if at != layer => {
                let rows = next.weights.chunks(next.weights.len() / next.bias.len());
                next.weights = rows.flat_map(keep).collect();
                return;
            }
            LayerOp::Linear(own) => (own.weights, own.bias) = (keep(&own.weights), keep(&own.bias)),
            LayerOp::Rectify(Slopes::Learned(slopes)) => *slopes = keep(slopes),
            _ => {}
        }
        if let Some(size) = shape.iter_mut().find(|size| size.is_multiple_of(channels)) {
            *size = *size / channels * kept.len();
        }
    }
}
