//! From a graph to a system, and back.

use std::sync::Arc;

use taut_certificate::Name;
use taut_core::kernel::LANES;
use taut_core::{
    Activation, Affine, Deadline, Graph, Interval, KnownBounds, Matrix, NodeId, Op, Precision,
};

use crate::{Image, Pending, Propagation, Propagator, Rows, System, product};

/// An input whose range is narrower than this share of its magnitude counts as a constant. A
/// decimal such as 0.1, rounded outward, is that narrow.
const FIXED_WIDTH: f64 = 4.0 * f64::EPSILON;

/// Affine maps are multiplied out while that gives at most this many times their entries, or few.
const GROWTH: f64 = 1.25;
const FEW_ENTRIES: usize = 50_000;

/// Past this size, the sums that a checker makes of a row may overflow.
const LARGEST: f64 = 1e295;

/// Rows longer than this are not copied into several readers.
const LONG_ROW: usize = 64;

impl System {
    /// Compiles `graph` on the box `sides`. Affine nodes are multiplied out; each activation node,
    /// and the squares of each product node, go to `place`, which bounds it, adds it or what stands for it, and returns its values.
    pub fn compile(
        graph: &Graph,
        sides: &[Interval],
        place: impl FnMut(&mut Self, NodeId, Pending) -> Image,
    ) -> Self {
        Self::compile_with(graph, sides, place, |_, _, values| values)
    }

    /// [`System::compile`], where `amend` may give the values of each node further radii.
    pub(crate) fn compile_with(
        graph: &Graph,
        sides: &[Interval],
        mut place: impl FnMut(&mut Self, NodeId, Pending) -> Image,
        mut amend: impl FnMut(&Self, NodeId, Image) -> Image,
    ) -> Self {
        let varies = |side: Interval| side.width() > FIXED_WIDTH * side.magnitude();
        let varying: Vec<usize> = (0..sides.len()).filter(|&index| varies(sides[index])).collect();
        let wide: Vec<Interval> = varying.iter().map(|&index| sides[index]).collect();
        let centre = sides.iter().map(|side| side.centre()).collect();
        let mut system = Self::new(Arc::new((varying, centre)), &wide);

        let mut last_reader = vec![0; graph.nodes().len()];
        let mut readers = last_reader.clone();
        for (node, op) in graph.nodes() {
            for source in op.sources() {
                last_reader[source.index()] = node.index();
                readers[source.index()] += 1;
            }
        }
        last_reader[graph.output().index()] = usize::MAX;
        let (mut images, mut names) = (Vec::<Image>::new(), graph.inputs() as Name..);
        for (node, op) in graph.nodes() {
            if let Op::Affine(Affine { sources, matrix, .. }) = op {
                let mut first = 0;
                for source in sources {
                    system.keep_apart(
                        &mut images[source.index()],
                        matrix,
                        first,
                        readers[source.index()],
                    );
                    first += graph.size(*source);
                }
            }
            let mut read = Image::default();
            op.sources().iter().for_each(|source| read.append(&images[source.index()]));
            let values = match op {
                Op::Input => system.input_image(sides),
                Op::Affine(Affine { matrix, bias, radius, .. }) => {
                    read.apply(&system, matrix, 0, bias, radius).into()
                }
                Op::Divide { divisors, .. } => {
                    let read = Image::from(read.rows(&system));
                    read.mix(divisors.iter().enumerate().map(|(index, divisor)| {
                        // A subnormal reciprocal is not accurate enough; that value stays unbounded.
                        let factor = divisor.recip();
                        ([(index, factor)], if factor.is_normal() { 0.0 } else { f64::INFINITY })
                    }))
                }
                Op::Product { sources: [left, right], pairs } => {
                    let offset = if left == right { 0 } else { graph.size(*left) };
                    let pairs = Vec::from_iter(
                        pairs.iter().map(|&[x, y]| [x as usize, offset + y as usize]),
                    );
                    let factors = if left == right { &images[left.index()] } else { &read };
                    let place = |system: &mut Self, layer| place(system, node, layer);
                    let mut propagator =
                        Propagator::new(Propagation::Symbolic, &Deadline::default());
                    product::multiply(&mut system, factors, &pairs, &mut propagator, place)
                }
                Op::Activation { kinds, .. } => {
                    let (rows, ranges) = (read.rows(&system), vec![Interval::ALL; kinds.len()]);
                    let names = names.by_ref().take(kinds.len()).collect();
                    place(&mut system, node, Pending { rows, kinds: kinds.clone(), ranges, names })
                }
            };
            images.push(amend(&system, node, values));
            for source in op.sources().iter().filter(|s| last_reader[s.index()] == node.index()) {
                images[source.index()] = Image::default();
            }
        }
        system.set_outputs(images[graph.output().index()].rows(&system));
        system
    }

    /// Makes variables of `values` if multiplying them out with `matrix`, which reads them from
    /// column `first` on, would give many more entries than the two have apart, or if they
    /// are long and have several `readers`.
    ///
    /// A variable has one value for all its readers, while a value's own radius may stand for a
    /// different error in each. So those radii stay outside the variables.
    fn keep_apart(&mut self, values: &mut Image, matrix: &Matrix, first: usize, readers: usize) {
        let (own, multiplied) = values.entries(matrix, first);
        let is_repeated = readers > 1 && own > LONG_ROW * values.count() + FEW_ENTRIES;
        if is_repeated
            || multiplied > (GROWTH * (own + matrix.stored()) as f64) as usize + FEW_ENTRIES
        {
            let radii = values.take_radii();
            let (kinds, ranges) =
                (vec![Activation::IDENTITY; values.count()], vec![Interval::ALL; values.count()]);
            let mut layer = Pending::new(values.rows(self), kinds, ranges);
            Propagator::new(Propagation::Interval, &Deadline::default())
                .bound_layer(self, &mut layer);
            let mut kept = Image::default();
            self.add_layer(&layer, |_| false, &mut kept);
            *values = kept.mix((0..).zip(radii).map(|(at, radius)| ([(at, 1.0)], radius)));
        }
    }

    /// Adds a bounded `layer`, folding its stable neurons if that cannot widen their readers.
    pub fn place(&mut self, layer: &Pending) -> Image {
        let (folds, mut image) = (is_narrow(layer), Image::default());
        self.add_layer(layer, |_| folds, &mut image);
        image
    }

    /// The graph's inputs, whose whole box is `sides`.
    pub(crate) fn input_image(&self, sides: &[Interval]) -> Image {
        let (varying, centre) = &*self.origin;
        let mut image = Image::default();
        if varying.len() < sides.len() {
            let nothing = Arc::new(Matrix::dense(sides.len(), 0, Vec::new()));
            let radius = sides.iter().map(|side| side.width()).collect();
            image.add_pool(Rows::new(0, nothing, centre.clone(), radius, &[]));
        }
        for index in 0..sides.len() {
            match varying.binary_search(&index) {
                Ok(variable) => image.push_variable(variable, 1.0),
                Err(_) => image.push_row(index, 1.0),
            }
        }
        image
    }

    /// The system as a graph on the original inputs, with the ranges of its activations.
    pub fn to_graph(&self, precision: Precision) -> (Graph, KnownBounds) {
        let (varying, centre) = &*self.origin;
        let (mut graph, mut bounds) = (Graph::new(centre.len(), precision), KnownBounds::default());
        if varying.len() < centre.len() {
            let choice = Matrix::from_rows(centre.len(), varying.iter().map(|&at| [(at, 1.0)]));
            graph.push_affine(&[Graph::INPUT], choice, vec![0.0; varying.len()]);
        }
        let mut blocks = vec![(0..varying.len(), graph.output())];
        let push_rows = |graph: &mut Graph,
                         blocks: &[(std::ops::Range<usize>, NodeId)],
                         rows: &Rows| {
            let columns = rows.columns();
            let read: Vec<_> = (blocks.iter())
                .filter(|(block, _)| block.start.max(columns.start) < block.end.min(columns.end))
                .collect();
            let width: usize = read.iter().map(|(block, _)| block.len()).sum();
            let matrix = if width == columns.len() {
                Arc::clone(rows.matrix())
            } else {
                let moved = |row| rows.terms(row).map(|(v, weight)| (v - read[0].0.start, weight));
                Arc::new(Matrix::from_rows(width, (0..rows.count()).map(moved)))
            };
            let sources = read.iter().map(|(_, node)| *node).collect();
            let (bias, radius) = (rows.bias().to_vec(), rows.radius().to_vec());
            graph.push(Op::Affine(Affine { sources, matrix, bias, radius }))
        };
        for layer in self.layers() {
            let Pending { rows, kinds, ranges, .. } = self.pending(layer);
            let source = push_rows(&mut graph, &blocks, &rows);
            let node = graph.push(Op::Activation { source, kinds });
            bounds.set(node, ranges);
            blocks.push((layer.variables.clone(), node));
        }
        push_rows(&mut graph, &blocks, self.outputs());
        (graph, bounds)
    }

    /// Whether no range or row has overflowed, or is about to.
    pub fn is_finite(&self) -> bool {
        let rows = self.layers().iter().map(|layer| &layer.rows).chain([self.outputs()]);
        rows.flat_map(Rows::mass).chain(self.magnitudes()).all(|size| *size < LARGEST)
    }
}

/// Whether folding the stable neurons of `layer` cannot widen their readers.
pub(crate) fn is_narrow(layer: &Pending) -> bool {
    let is_linear = |&index: &usize| layer.stable(index).is_some_and(|slope| slope != 0.0);
    let linear = (0..layer.kinds.len()).filter(is_linear).count();
    let width = layer.rows.columns().len();
    width <= linear && (layer.rows.matrix().as_dense().is_some() || width <= LANES)
}
