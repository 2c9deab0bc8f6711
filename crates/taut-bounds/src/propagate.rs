//! Ranges for the arguments of a layer, by interval and by symbolic propagation.

use rayon::prelude::*;
use taut_certificate::Page;
use taut_core::kernel::{LANES, Lanes, vectorized};
use taut_core::{Activation, Deadline, Function, Graph, Interval, KnownBounds, NodeId, Op};

use crate::policy::LeastArea;
use crate::rounding::{gamma, lower_bound};
use crate::{Image, Pending, Rows, Sweep, System, evidence};

/// The rows that one sweep bounds from both sides.
pub(crate) const BATCH: usize = LANES / 2;

/// The multiply-adds per lane from which a layer's sweeps are worth sharing among threads.
const PARALLEL_FROM: usize = 200_000;

/// How to bound a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// From the ranges of the variables that it reads.
    Interval,
    /// Also by back-substitution to the inputs.
    Symbolic,
}

/// Bounds layers. After its deadline it falls back on intervals, which are quick and still sound.
#[derive(Clone)]
pub struct Propagator<'a> {
    method: Propagation,
    deadline: Deadline,
    parallel: bool,
    /// Whether it also sweeps stable neurons, unless they are zero.
    is_thorough: bool,
    /// Where its steps go.
    pub(crate) page: Page<'a>,
    /// Whether its page stands for a system that is being rebuilt. A checker does not know what is
    /// folded then, so it could not follow intervals.
    is_rebuilding: bool,
    sweep: Sweep,
}

impl<'a> Propagator<'a> {
    /// A propagator that uses `method` until `deadline`.
    pub fn new(method: Propagation, deadline: &Deadline) -> Self {
        Self {
            method,
            deadline: deadline.clone(),
            parallel: true,
            is_thorough: false,
            page: Page::default(),
            is_rebuilding: false,
            sweep: Sweep::default(),
        }
    }

    /// The same, with tight ranges for stable neurons too. Rounding in floats grows with those.
    pub fn thorough(self) -> Self {
        Self { is_thorough: true, ..self }
    }

    /// Writes to `page` from now on, while a graph is being compiled.
    pub fn write_to(&mut self, page: Page<'a>) {
        (self.page, self.is_rebuilding) = (page, false);
    }

    /// Writes to `page` from now on, while a system is being rebuilt.
    pub fn continue_on(&mut self, page: Page<'a>) {
        (self.page, self.is_rebuilding) = (page, page.is_kept());
    }

    /// The same on the calling thread alone, for a search that keeps the others busy itself.
    pub fn sequential(self) -> Self {
        Self { parallel: false, ..self }
    }

    /// [`System::compile`], with this propagator handed on to `place`.
    pub fn compile(
        &mut self,
        graph: &Graph,
        sides: &[Interval],
        mut place: impl FnMut(&mut Self, &mut System, NodeId, Pending) -> Image,
    ) -> System {
        let is_checked = self.page.is_kept();
        let place = |system: &mut System, node, layer| place(self, system, node, layer);
        System::compile_with(graph, sides, place, |system, node, values| {
            if !(is_checked && matches!(graph.op(node), Op::Affine(_))) {
                return values;
            }
            let mut rows = values.rows(system);
            rows.widen(evidence::ROOM_IN_A_SUM);
            rows.into()
        })
    }

    /// Compiles `graph` on the box `sides`, and bounds all its activations.
    pub fn bound_graph(&mut self, graph: &Graph, sides: &[Interval]) -> (System, KnownBounds) {
        let mut bounds = KnownBounds::default();
        let system = self.compile(graph, sides, |propagator, system, node, mut layer| {
            propagator.bound_layer(system, &mut layer);
            // A product's squares depend on its factors' ranges, so another pass may form others.
            if matches!(graph.op(node), Op::Activation { .. }) {
                bounds.set(node, layer.ranges.clone());
            }
            if propagator.method == Propagation::Symbolic {
                return system.place(&layer);
            }
            let mut values = Image::default();
            system.add_layer(&layer, |_| false, &mut values);
            values
        });
        (system, bounds)
    }

    /// Tightens the ranges of `layer`, as far as is needed to tell which neurons are stable.
    pub fn bound_layer(&mut self, system: &System, layer: &mut Pending) {
        if !self.is_rebuilding {
            by_intervals(system, &layer.rows, &mut layer.ranges);
        }
        let is_open =
            |&index: &usize| layer.stable(index).is_none_or(|it| self.is_thorough && it != 0.0);
        let mut open = Vec::from_iter((0..layer.kinds.len()).filter(is_open));
        // Products of matrices have far more squares than factors, whose ranges are tight already.
        let is_square =
            |&index: &usize| layer.kinds[index] == Activation::Function(Function::SQUARE);
        if open.len() <= 2 * layer.rows.columns().len().max(LANES)
            || layer.rows.matrix().stored() > 2 * layer.kinds.len()
            || !open.iter().all(is_square)
        {
            self.by_sweeps(system, &layer.rows, &mut open, &mut layer.ranges);
        }
        if !self.is_rebuilding {
            self.page.write(|| evidence::first_bound(system, layer, &open));
        } else if !open.is_empty() {
            self.page.write(|| evidence::later_bound(layer, &open));
        }
    }

    /// The range of each of `rows`.
    pub fn ranges(&mut self, system: &System, rows: &Rows) -> Vec<Interval> {
        let mut ranges = vec![Interval::ALL; rows.count()];
        if !self.page.is_kept() {
            by_intervals(system, rows, &mut ranges);
        }
        self.by_sweeps(system, rows, &mut Vec::from_iter(0..rows.count()), &mut ranges);
        ranges
    }

    /// Leaves `chosen` in the order in which they were swept.
    fn by_sweeps(
        &mut self,
        system: &System,
        rows: &Rows,
        chosen: &mut [usize],
        ranges: &mut [Interval],
    ) {
        // Intervals are exact for rows that read only inputs.
        let is_first = rows.columns().end <= system.sides().len();
        if is_first && self.page.is_kept() {
            return by_intervals(system, rows, ranges);
        } else if is_first || self.method == Propagation::Interval {
            return;
        }
        // Rows that read the same variables share a sweep, which then reaches less.
        if rows.matrix().as_dense().is_none() && !system.is_thin() {
            let column = |entry: Option<(usize, f64)>| entry.map(|entry| entry.0);
            chosen.sort_by_key(|&row| {
                (
                    column(rows.row(row).entries().next()),
                    column(rows.row(row).entries().next_back()),
                )
            });
        }
        let (rows, batches) = (rows.select(chosen), chosen.len().div_ceil(BATCH));
        let is_large = batches * (system.cost() + system.values().len()) >= PARALLEL_FROM;
        let batch = |sweep: &mut Sweep, first: usize| {
            if is_large && self.deadline.expired() {
                return [f64::NEG_INFINITY; LANES];
            }
            let count = BATCH.min(chosen.len() - first);
            sweep.run_local(system, (&rows, first), &BOTH_SIDES[..count], &mut LeastArea, |_, _| {})
        };
        let mut record = |first: usize, bounds: Lanes| {
            for (&index, ends) in chosen[first..].iter().zip(bounds.as_chunks::<2>().0) {
                ranges[index] = ranges[index].intersect(Interval::new(ends[0], -ends[1]));
            }
        };
        if !(self.parallel && is_large) {
            (0..batches).for_each(|at| record(at * BATCH, batch(&mut self.sweep, at * BATCH)));
            return;
        }
        let found: Vec<Lanes> = (0..batches)
            .into_par_iter()
            .with_min_len(batches.div_ceil(8 * rayon::current_num_threads()))
            .map_init(Sweep::default, |sweep, at| batch(sweep, at * BATCH))
            .collect();
        found.into_iter().enumerate().for_each(|(at, bounds)| record(at * BATCH, bounds));
    }
}

/// Row `i` goes to lane `2 i` as it is, and to lane `2 i + 1` negated.
pub(crate) static BOTH_SIDES: [Lanes; BATCH] = {
    let (mut factors, mut row) = ([[0.0; LANES]; BATCH], 0);
    while row < BATCH {
        (factors[row][2 * row], factors[row][2 * row + 1]) = (1.0, -1.0);
        row += 1;
    }
    factors
};

pub(crate) fn by_intervals(system: &System, rows: &Rows, ranges: &mut [Interval]) {
    let read = &system.values()[rows.columns()];
    let centres: Vec<f64> = read.iter().map(|value| value.centre()).collect();
    let reaches: Vec<f64> = read.iter().map(|value| value.width() / 2.0).collect();
    // A centre and a reach each err by one rounding of the magnitude, and so do their sums by γ.
    let gamma = 2.0 * gamma(read.len());
    vectorized(
        #[inline(always)]
        || {
            for (index, range) in ranges.iter_mut().enumerate() {
                let row = rows.row(index);
                let centre = row.dot_by(&centres, |weight| weight) + rows.bias()[index];
                let reach = row.dot_by(&reaches, f64::abs) + rows.radius()[index];
                let error = gamma * rows.mass()[index] + system.underflow();
                let ends = [centre - reach, -centre - reach].map(|end| lower_bound(end, error));
                *range = range.intersect(Interval::new(ends[0], -ends[1]));
            }
        },
    );
}
