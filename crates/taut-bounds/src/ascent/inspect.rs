//! What a search can learn from the last bound of an ascent.

use taut_core::kernel::{LANES, Lanes, lanes, vectorized};

use super::Ascent;
use crate::relaxation::Shape;
use crate::{Budget, System, evidence, with_shape};

impl Ascent {
    /// Runs the system exactly on one point per lane, and returns the outputs, which were the last
    /// bound's rows. The point is the plane's corner, or with `mean` the running mean of the
    /// corners. Where an abstraction leaves a choice, the run lowers the lane's mix.
    pub fn probe(&mut self, system: &System, mean: bool) -> &[Lanes] {
        self.set_corners(system);
        if mean && self.steps.iter().any(|steps| *steps > 0) {
            self.variables[..self.mean_corner.len()].copy_from_slice(&self.mean_corner);
        }
        let (multipliers, rows) = (self.sweep.coefficients(), system.outputs());
        system.forward(
            &mut self.variables,
            rows.columns().end,
            #[inline(always)]
            |layer, values| {
                let mu = &multipliers[layer.variables.clone()];
                for ((z, &mu), &radius) in values.iter_mut().zip(mu).zip(layer.rows.radius()) {
                    let centre = *z;
                    *z = lanes(|k| centre[k] - radius.copysign(mu[k]));
                }
                for index in layer.neurons.clone() {
                    let (neuron, lambda) =
                        (&system.neurons()[index], self.states.neurons[index].lambda);
                    let value = &mut values[neuron.variable - layer.variables.start];
                    let z = *value;
                    *value = with_shape!(neuron.kind, |shape| lanes(
                        #[inline(always)]
                        |k| shape.value(lambda[k] >= 0.0, z[k])
                    ));
                }
            },
        );
        self.results.resize(rows.count(), [0.0; LANES]);
        rows.evaluate(&self.variables, &mut self.results);
        for (result, radius) in self.results.iter_mut().zip(rows.radius()) {
            *result = lanes(|k| result[k] - radius);
        }
        &self.results
    }

    /// The graph's input at which `lane` was last probed.
    pub fn probed(&self, system: &System, lane: usize) -> Vec<f64> {
        system.input(self.variables.iter().map(|values| values[lane]))
    }

    /// The coefficient that the bound of `lane` gave the value of neuron `index`.
    pub fn lambda(&self, lane: usize, index: usize) -> f64 {
        self.states.neurons[index].lambda[lane]
    }

    /// For each neuron and lane, what the line in use costs the bound at the neuron's cut, plus
    /// `other` times what the line on the other side would cost. -1 if there is no cut.
    pub fn blame(&self, system: &System, other: f64, blame: &mut Vec<Lanes>) {
        blame.resize(system.neurons().len(), [0.0; LANES]);
        vectorized(
            #[inline(always)]
            || {
                for ((blame, neuron), state) in
                    blame.iter_mut().zip(system.neurons()).zip(&self.states.neurons)
                {
                    *blame = with_shape!(neuron.kind, |shape| lanes(
                        #[inline(always)]
                        |k| {
                            let (lambda, cut) = (state.lambda[k], shape.cut(state.range(k)));
                            let z = cut.unwrap_or(0.0);
                            let opposite =
                                shape.line(lambda < 0.0, state.range(k), state.knob.value[k]);
                            let value = shape.value(true, z);
                            let loss = (value - state.line(shape, k).at(z)).abs()
                                + other * (value - opposite.at(z)).abs();
                            if cut.is_some() { lambda.abs() * loss } else { -1.0 }
                        }
                    ));
                }
            },
        );
    }

    /// The multipliers of the last bound of `lane`, as a certificate lists them.
    pub fn multipliers(&self, system: &System, lane: usize) -> taut_certificate::Multipliers {
        evidence::multipliers(system, &self.sweep, lane, |index| self.lambda(lane, index) != 0.0)
    }

    /// What the bound of `lane` says about the runs that make its mix at most zero.
    pub fn budget(&self, system: &System, lane: usize, budget: &mut Budget) {
        let Budget { gap, rises, neurons, ranges, weights } = budget;
        weights.clear();
        *gap = (self.sweep.error()[lane] - self.bounds[lane]).next_up();
        let coefficients = self.sweep.coefficients();
        rises.clear();
        rises.extend(
            coefficients.iter().zip(system.sides()).map(|(plane, side)| plane[lane] * side.width()),
        );
        ranges.clear();
        neurons.clear();
        for (neuron, state) in system.neurons().iter().zip(&self.states.neurons) {
            // A neuron that the sweep did not reach may still hold an earlier coefficient.
            let is_reached = neuron.variable < coefficients.len();
            let (lambda, range) =
                (if is_reached { state.lambda[lane] } else { 0.0 }, state.range(lane));
            ranges.push(range);
            let mu = self.sweep.multiplier(neuron.variable)[lane];
            neurons.push([
                lambda,
                mu,
                with_shape!(neuron.kind, |shape| shape.least(lambda, mu, range)),
            ]);
        }
    }
}
