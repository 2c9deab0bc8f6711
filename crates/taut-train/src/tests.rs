use std::cell::Cell;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use candle_core::Tensor;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use taut_core::Interval;
use taut_io::data::DataSet;
use taut_io::layers::{LayerOp, Linear, Model, Window, read_layers, write_layers};
use taut_io::{Normalisation, read_network};

use crate::loss::{Batch, losses, slope_penalty};
use crate::network::{Network, Role};
use crate::*;

const IMAGE: [usize; 3] = [2, 6, 6];
const EVERY_LAYER: &str = "conv4k3,maxpool2,res3s2,res3,avgpool,6,res6";

/// Noise, labelled by whether its first two values lie on the same side of a half.
fn noise(shape: &[usize], samples: usize) -> DataSet {
    let (mut random, size) = (Xoshiro256PlusPlus::seed_from_u64(1), shape.iter().product());
    let values = Vec::from_iter((0..samples * size).map(|_| random.random::<f32>()));
    let labels = values.chunks(size).map(|it| u32::from((it[0] < 0.5) == (it[1] < 0.5))).collect();
    DataSet::new(shape.to_vec(), values, labels)
}

fn build(text: &str, shape: &[usize], rectifier: Rectifier) -> Model {
    text.parse::<Architecture>().unwrap().build(shape, 2, rectifier, 0).unwrap()
}

fn quick(epochs: usize) -> Recipe {
    Recipe { epochs, batch_size: 32, learning_rate: 0.02, ..Recipe::default() }
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn mean_slope(model: &Model) -> f32 {
    model.slopes().iter().sum::<f32>() / model.slopes().len() as f32
}

#[test]
fn the_regulariser_pulls_each_slope_up_by_two_beta_alpha_over_n() {
    let network = Network::new(&build("3,5", &[2], Rectifier::Prelu), None, &[]).unwrap();
    let gradients = slope_penalty(&network, 0.4).unwrap().unwrap().backward().unwrap();
    for (variable, role) in network.variables() {
        let expected = (*role == Role::Slope).then_some(-2.0 * 0.4 * 0.25 / 8.0);
        let found = gradients.get(variable).map(values);
        assert_eq!(found, expected.map(|each| vec![each; variable.elem_count()]));
    }
}

#[test]
fn gradients_match_finite_differences() {
    let model = build(EVERY_LAYER, &IMAGE, Rectifier::Prelu);
    let network = Network::new(&model, None, &prune::prunable(&model)).unwrap();
    let batch = Batch::new(&noise(&IMAGE, 20), &Vec::from_iter(0..20)).unwrap();
    let recipe = Recipe { stability: Some(Stability { epsilon: 0.001, weight: 0.5 }), ..quick(1) };
    let loss = || losses(&network, &batch, &recipe, Interval::ALL).unwrap().1;
    let gradients = loss().backward().unwrap();
    for (variable, role) in network.variables() {
        let (start, gradient) = (variable.copy().unwrap(), gradients.get(variable).unwrap());
        let length = values(gradient).iter().map(|it| it * it).sum::<f32>().sqrt();
        let [above, below] = [1e-3, -1e-3].map(|step| {
            variable.set(&(&start + gradient * f64::from(step / length)).unwrap()).unwrap();
            loss().to_scalar::<f32>().unwrap()
        });
        variable.set(&start).unwrap();
        let measured = (above - below) / 2e-3;
        assert!((measured - length).abs() < 0.05 * length + 2e-4, "{role:?}: {measured}, {length}");
    }
}

#[test]
fn slopes_are_clipped_to_the_unit_interval() {
    let (data, model) = (noise(&[2], 256), build("8", &[2], Rectifier::Prelu));
    for (beta, end) in [(1e3, 1.0), (-1e3, 0.0)] {
        let trained = Trainer::new(&data).train(&model, &Recipe { beta, ..quick(8) }).unwrap();
        assert!(trained.slopes().iter().all(|slope| (0.0..=1.0).contains(slope)));
        assert!((mean_slope(&trained) - end).abs() < 0.01, "{:?}", trained.slopes());
    }
}

#[test]
fn an_exported_model_computes_the_same_and_reads_back() {
    let mut odd = Model::new(IMAGE.to_vec());
    let window = Window { dilations: [2, 1], pads: [[1, 0], [0, 1]], ..Window::square(2, 1, 0) };
    let weights = (0..16).map(|at| (at as f32).sin()).collect();
    let grouped = Linear { weights, bias: vec![0.5; 4], window: Some(window), groups: 2 };
    odd.push(LayerOp::Linear(grouped), 0, vec![4, 5, 6]);
    odd.push(LayerOp::MaxPool(Window::square(3, 2, 1)), 1, vec![4, 3, 3]);
    odd.push(LayerOp::AveragePool(Window::square(3, 2, 1), false), 2, vec![4, 2, 2]);
    odd.push(LayerOp::Select(vec![Some(15), None, Some(2)]), 3, vec![3]);
    odd.push(LayerOp::Scale(vec![2.0, 1.0, -1.0], vec![0.0, 1.0, 2.0]), 4, vec![3]);

    let (data, folder) = (noise(&IMAGE, 3), tempfile::tempdir().unwrap());
    let path = folder.path().join("model.onnx");
    let built = [Rectifier::Relu, Rectifier::Leaky(0.2), Rectifier::Prelu]
        .map(|rectifier| build(EVERY_LAYER, &IMAGE, rectifier));
    for model in built.into_iter().chain([odd]) {
        write_layers(&model, File::create(&path).unwrap()).unwrap();
        let graph = read_network(&path, Normalisation::Skip).unwrap();
        let expected = graph.evaluate(&Vec::from_iter(data.sample(2).iter().map(|&it| it.into())));
        for model in [model, read_layers(&path).unwrap()] {
            let inputs = Batch::new(&data, &[0, 1, 2]).unwrap().inputs;
            let logits = Network::new(&model, None, &[]).unwrap().forward(&inputs, false).unwrap();
            let found = values(&logits.narrow(1, 2, 1).unwrap());
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-5));
        }
    }
}

#[test]
fn an_interrupted_run_ends_with_the_same_weights() {
    let (data, model) = (noise(&[2], 64), build("8", &[2], Rectifier::Prelu));
    let recipe = Recipe { adversary: Some(Adversary { epsilon: 0.01, steps: 2 }), ..quick(3) };
    let folder = tempfile::tempdir().unwrap();
    let checkpoints = Checkpoints::open(&folder.path().join("saved")).unwrap();
    let trainer = Trainer { checkpoints: Some(&checkpoints), ..Trainer::new(&data) };
    let observe = &|event| {
        if matches!(event, Event::Step { done: 5, .. }) {
            resume_unwind(Box::new("killed"));
        }
    };
    catch_unwind(AssertUnwindSafe(|| Trainer { observe, ..trainer }.train(&model, &recipe)))
        .unwrap_err();
    read_layers(&folder.path().join("saved/latest.onnx")).unwrap();

    let resumed = Cell::new(false);
    let observe = &|event| resumed.set(resumed.get() || event == Event::Resumed { epochs: 2 });
    let finished = Trainer { observe, ..trainer }.train(&model, &recipe).unwrap();
    assert!(resumed.take());
    assert_eq!(finished, Trainer::new(&data).train(&model, &recipe).unwrap());
    assert_ne!(finished, trainer.train(&model, &Recipe { seed: 1, ..recipe }).unwrap());
    checkpoints.remove().unwrap();
    assert!(!folder.path().join("saved").exists());
}

#[test]
fn the_adversary_raises_the_loss_within_its_radius() {
    let network = Network::new(&build("8", &[4], Rectifier::Relu), None, &[]).unwrap();
    let (data, range) = (noise(&[4], 16), Interval::new(0.0, 1.0));
    let batch = || Batch::new(&data, &Vec::from_iter(0..16)).unwrap();
    let loss = |batch: &Batch| losses(&network, batch, &quick(1), range).unwrap().0;
    for steps in [1, 5] {
        let (adversary, mut random) =
            (Adversary { epsilon: 0.1, steps }, SeedableRng::seed_from_u64(0));
        let attacked = batch().attacked(&network, adversary, range, &mut random).unwrap();
        assert!(loss(&attacked) > loss(&batch()));
        for (moved, clean) in values(&attacked.inputs).into_iter().zip(values(&batch().inputs)) {
            assert!((moved - clean).abs() < 0.10001 && range.contains(moved.into()));
        }
    }
}

#[test]
fn pruning_removes_neurons_and_keeps_those_that_matter() {
    let (data, recipe) = (noise(&[2], 512), Recipe { prune: Some(0.5), ..quick(60) });
    let trainer = Trainer::new(&data);
    let pruned = trainer.train(&build("24,16", &[2], Rectifier::Relu), &recipe).unwrap();
    assert_eq!(pruned.slopes().len(), 20);
    let accuracy = trainer.accuracy(&pruned, &data).unwrap();
    assert!(accuracy > 0.9, "{accuracy}");

    let (data, model) =
        (noise(&IMAGE, 8), build("conv4,maxpool2,res4,6", &IMAGE, Rectifier::Prelu));
    let pruned = Trainer::new(&data).train(&model, &Recipe { epochs: 2, ..recipe }).unwrap();
    assert_eq!(model.slopes().len() - pruned.slopes().len(), 2 * 9 + 3);
}

#[test]
fn softening_raises_the_slopes_within_the_budget() {
    let data = noise(&[2], 512);
    let trainer = Trainer::new(&data);
    let relu = trainer.train(&build("24", &[2], Rectifier::Relu), &quick(30)).unwrap();
    let soft = trainer.soften(&relu, &quick(5), &data, 0.03).unwrap();
    assert!(soft.beta.is_some() && mean_slope(&soft.model) > 0.3, "{soft:?}");
    assert!(trainer.accuracy(&soft.model, &data).unwrap() >= soft.accuracy_before - 0.03);
    let unchanged = trainer.soften(&relu, &quick(1), &data, -1.0).unwrap();
    assert_eq!((unchanged.beta, mean_slope(&unchanged.model)), (None, 0.0));
}

#[test]
fn networks_of_the_papers_sizes_take_a_step() {
    for (text, shape, neurons) in [
        ("conv32,conv32s2,conv64s2", [3, 32, 32], 45_056),
        ("conv16,res16s2x2", [3, 64, 64], 106_496),
    ] {
        let model = build(text, &shape, Rectifier::Prelu);
        assert_eq!(model.slopes().len(), neurons);
        let trained = Trainer::new(&noise(&shape, 2)).train(&model, &quick(1)).unwrap();
        assert_ne!(trained.slopes(), model.slopes());
    }
}

#[test]
fn faulty_descriptions_are_named() {
    for (text, phrase) in [
        ("256,,cnv8", "\"cnv8\" is no layer"),
        ("0", "\"0\" is no layer"),
        ("16,conv8", "conv8 cannot follow a value of the shape [16]"),
        ("maxpool7", "maxpool7 cannot follow"),
        ("99999x9", "weights and neurons"),
        ("8x99999", "1000 layers"),
    ] {
        let model =
            text.parse().and_then(|it: Architecture| it.build(&IMAGE, 2, Rectifier::Relu, 0));
        let message = model.unwrap_err().to_string();
        assert!(message.contains(phrase), "no `{phrase}` in: {message}");
    }
}
