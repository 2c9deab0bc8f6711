//! A graph's values and gradients at [`LANES`] points at once.

use taut_core::kernel::{LANES, Lanes, lanes, vectorized};
use taut_core::{Activation, Affine, Function, Graph, Op};

const SIGN: Activation = Activation::Function(Function::Sign);
const SHARPNESS: [f64; 3] = [2.0, 6.0, 18.0];

/// About the processor cycles of one step of an attack on `graph`.
pub fn step_cost(graph: &Graph) -> u64 {
    let weights = graph.nodes().map(|(node, op)| match op {
        Op::Affine(affine) => 2 * affine.matrix.cost(),
        _ => 30 * graph.size(node),
    });
    weights.sum::<usize>() as u64 + 2000
}

pub(crate) struct Tape<'a> {
    graph: &'a Graph,
    values: Vec<Vec<Lanes>>,
    gradients: Vec<Vec<Lanes>>,
    /// The part of the gradient that does not pass through the network.
    direct: Vec<Lanes>,
    joined: Vec<Lanes>,
}

impl<'a> Tape<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let zeros =
            || graph.nodes().map(|(node, _)| vec![[0.0; LANES]; graph.size(node)]).collect();
        let direct = vec![[0.0; LANES]; graph.inputs()];
        Self { graph, values: zeros(), gradients: zeros(), direct, joined: Vec::new() }
    }

    pub fn outputs(&self) -> &[Lanes] {
        &self.values[self.graph.output().index()]
    }

    /// The derivatives of the loss by the inputs and by the outputs, for the caller to fill in.
    pub fn seeds(&mut self) -> (&mut [Lanes], &mut [Lanes]) {
        (&mut self.direct, &mut self.gradients[self.graph.output().index()])
    }

    /// Evaluates the graph and clears the seeds.
    pub fn forward(&mut self, points: &[Lanes]) {
        self.direct.fill([0.0; LANES]);
        for (node, op) in self.graph.nodes() {
            self.gradients[node.index()].fill([0.0; LANES]);
            let (earlier, rest) = self.values.split_at_mut(node.index());
            let read = match op.sources() {
                [source] => &earlier[source.index()],
                sources => {
                    self.joined.clear();
                    sources.iter().for_each(|source| self.joined.extend(&earlier[source.index()]));
                    &self.joined
                }
            };
            let own = &mut rest[0];
            vectorized(
                #[inline(always)]
                || match op {
                    Op::Input => own.copy_from_slice(points),
                    Op::Affine(Affine { matrix, bias, .. }) => {
                        own.iter_mut().zip(bias).for_each(|(own, &bias)| *own = [bias; LANES]);
                        matrix.multiply_add(read, own);
                    }
                    Op::Product { sources, pairs } => {
                        let (left, right) = read.split_at(self.graph.size(sources[0]));
                        for (own, &[x, y]) in own.iter_mut().zip(&pairs[..]) {
                            let (x, y) = (left[x as usize], right[y as usize]);
                            *own = lanes(|k| x[k] * y[k]);
                        }
                    }
                    Op::Divide { divisors, .. } => {
                        for ((own, z), divisor) in own.iter_mut().zip(read).zip(divisors) {
                            *own = lanes(|k| z[k] / divisor);
                        }
                    }
                    Op::Activation { kinds, .. } => {
                        for ((own, z), kind) in own.iter_mut().zip(read).zip(kinds) {
                            *own = kind.apply_lanes(z);
                        }
                    }
                },
            );
        }
    }

    /// The gradient of the seeded loss by the inputs.
    pub fn backward(&mut self) -> &[Lanes] {
        for (node, op) in self.graph.nodes().rev() {
            let (earlier, rest) = self.gradients.split_at_mut(node.index());
            let own = &mut rest[0];
            vectorized(
                #[inline(always)]
                || match op {
                    Op::Input => add(own, &self.direct),
                    Op::Affine(Affine { sources, matrix, .. }) => {
                        if let [source] = sources[..] {
                            return matrix.transposed_multiply_add(
                                0,
                                own,
                                &mut earlier[source.index()],
                            );
                        }
                        self.joined.clear();
                        self.joined.resize(matrix.columns(), [0.0; LANES]);
                        matrix.transposed_multiply_add(0, own, &mut self.joined);
                        let mut start = 0;
                        for source in sources {
                            add(&mut earlier[source.index()], &self.joined[start..]);
                            start += self.graph.size(*source);
                        }
                    }
                    Op::Product { sources, pairs } => {
                        for side in 0..2 {
                            let others = &self.values[sources[1 - side].index()];
                            let sums = &mut earlier[sources[side].index()];
                            for (own, pair) in own.iter().zip(&pairs[..]) {
                                let (sum, other) = (
                                    &mut sums[pair[side] as usize],
                                    others[pair[1 - side] as usize],
                                );
                                *sum = lanes(|k| sum[k] + own[k] * other[k]);
                            }
                        }
                    }
                    Op::Divide { source, divisors } => {
                        for ((sum, own), divisor) in
                            earlier[source.index()].iter_mut().zip(&*own).zip(divisors)
                        {
                            *sum = lanes(|k| sum[k] + own[k] / divisor);
                        }
                    }
                    Op::Activation { source, kinds } if kinds.first() == Some(&SIGN) => {
                        // A jump has no gradient. Pull on the arguments that are near it, where
                        // near is measured against their mean size, and differently in each lane.
                        let arguments = &self.values[source.index()];
                        let size = arguments.iter().map(|z| z[0].abs()).sum::<f64>()
                            / arguments.len() as f64;
                        let sharpness = lanes(|k| SHARPNESS[k % SHARPNESS.len()] / size.max(1e-30));
                        for ((sum, z), own) in
                            earlier[source.index()].iter_mut().zip(arguments).zip(&*own)
                        {
                            *sum =
                                lanes(|k| sum[k] + own[k] / (1.0 + (z[k] * sharpness[k]).powi(2)));
                        }
                    }
                    Op::Activation { source, kinds } => {
                        let sums =
                            earlier[source.index()].iter_mut().zip(&self.values[source.index()]);
                        for (((sum, z), own), kind) in sums.zip(&*own).zip(kinds) {
                            let slope = kind.derivative_lanes(z);
                            *sum = lanes(|k| sum[k] + own[k] * slope[k]);
                        }
                    }
                },
            );
        }
        &self.gradients[Graph::INPUT.index()]
    }
}

#[inline(always)]
fn add(sums: &mut [Lanes], terms: &[Lanes]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = lanes(|k| sum[k] + term[k]);
    }
}
