//! Adam, in one pass over each variable.

use std::cell::RefCell;

use candle_core::backprop::GradStore;
use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Var, bail};
use taut_core::kernel::vectorized;

use crate::kernels::with_values;
use crate::network::Role;

/// How much of its mean gradient and of its mean square a step keeps.
const DECAYS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// Smaller means become zero. A pixel that is always black would otherwise leave subnormal numbers,
/// which many processors take a hundred times as long over.
const NEGLIGIBLE: f32 = 1e-30;
/// Slopes have all of `[0, 1]` to cross, and weights only hundredths. So slopes take longer steps.
const SLOPE_SPEED: f32 = 5.0;

/// The running means of the gradient and of its square, for each variable.
pub struct Adam {
    pub moments: Vec<[Vec<f32>; 2]>,
}

impl Adam {
    pub fn new(variables: &[(Var, Role)]) -> Self {
        let zeros = |(variable, _): &(Var, Role)| [0, 1].map(|_| vec![0.0; variable.elem_count()]);
        Self { moments: variables.iter().map(zeros).collect() }
    }

    /// Takes step number `step`, counted from 0, and clips each variable to its range.
    pub fn descend(
        &mut self,
        variables: &[(Var, Role)],
        gradients: &GradStore,
        rate: f64,
        step: usize,
    ) -> Result<()> {
        let [first, second] = DECAYS.map(|decay| 1.0 - decay.powf(step as f32 + 1.0));
        let rate = rate as f32 * second.sqrt() / first;
        for ((variable, role), moments) in variables.iter().zip(&mut self.moments) {
            let Some(gradient) = gradients.get(variable) else { continue };
            let (rate, range) = match role {
                Role::Weight => (rate, [f32::NEG_INFINITY, f32::INFINITY]),
                Role::Slope => (rate * SLOPE_SPEED, [0.0, 1.0]),
                Role::Gate => (rate, [0.0, f32::INFINITY]),
            };
            with_values(gradient, |gradient| {
                variable.inplace_op1(&Update { gradient, moments: moments.into(), rate, range })
            })?;
        }
        Ok(())
    }
}

struct Update<'a> {
    gradient: &'a [f32],
    moments: RefCell<&'a mut [Vec<f32>; 2]>,
    rate: f32,
    range: [f32; 2],
}

impl InplaceOp1 for Update<'_> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
        let CpuStorage::F32(values) = storage else { bail!("not float32") };
        let [means, squares] = &mut **self.moments.borrow_mut();
        let Self { gradient, rate, range: [lowest, highest], .. } = *self;
        let flushed = |value: f32| if value.abs() < NEGLIGIBLE { 0.0 } else { value };
        vectorized(
            #[inline(always)]
            || {
                let moments = means.iter_mut().zip(squares.iter_mut());
                for ((value, &g), (mean, square)) in values.iter_mut().zip(gradient).zip(moments) {
                    *mean = flushed(DECAYS[0] * *mean + (1.0 - DECAYS[0]) * g);
                    *square = flushed(DECAYS[1] * *square + (1.0 - DECAYS[1]) * g * g);
                    let moved = *value - rate * *mean / (square.sqrt() + EPSILON);
                    let raised = if moved < lowest { lowest } else { moved };
                    *value = if raised > highest { highest } else { raised };
                }
            },
        );
        Ok(())
    }
}
