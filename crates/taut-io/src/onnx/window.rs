//! The geometry of sliding windows, for convolutions and pooling in any number of dimensions.

use super::call::{Call, required};
use super::fault::{Result, ensure, invalid, unsupported};
use super::shape::{self, MAX_ELEMENTS};

/// How a window moves over the spatial axes of an image.
pub struct Window {
    axes: Vec<Axis>,
    /// Whether it moves over the output and spreads each input, as in `ConvTranspose`.
    transposed: bool,
}

/// The geometry along one axis. The limit on sizes keeps all arithmetic far from overflow.
#[derive(Clone, Copy)]
struct Axis {
    input: usize,
    output: usize,
    kernel: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
}

/// An element of the kernel and the element of the input that it meets, both row-major within one
/// channel.
#[derive(Clone, Copy)]
pub struct Tap {
    pub kernel: usize,
    pub input: usize,
}

/// The attribute `auto_pad`.
#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Explicit,
    /// The odd cell goes last.
    SameUpper,
    /// The odd cell goes first.
    SameLower,
}

impl Axis {
    /// The length that the dilated kernel covers.
    fn reach(self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// The length from the start of the first sliding window to the end of the last.
    fn covered(self) -> usize {
        (self.output - 1) * self.stride + self.reach()
    }

    fn share_padding(&mut self, total: usize, padding: Padding) {
        self.before = if padding == Padding::SameUpper { total / 2 } else { total.div_ceil(2) };
        self.after = total - self.before;
    }

    /// Where each element of the kernel falls at step `step`, counted from the padding's start.
    fn padded(self, step: usize) -> impl Iterator<Item = usize> {
        (0..self.kernel).map(move |at| step * self.stride + at * self.dilation)
    }

    /// The taps of each output, by ascending input.
    fn taps(self, transposed: bool) -> Vec<Vec<Tap>> {
        let mut taps = vec![Vec::new(); self.output];
        let (steps, size) =
            if transposed { (self.input, self.output) } else { (self.output, self.input) };
        for step in 0..steps {
            for (kernel, at) in self.padded(step).enumerate() {
                if let Some(at) = at.checked_sub(self.before).filter(|&at| at < size) {
                    let (output, input) = if transposed { (at, step) } else { (step, at) };
                    taps[output].push(Tap { kernel, input });
                }
            }
        }
        taps
    }
}

impl Window {
    /// The window of a convolution over the spatial sizes `input`.
    pub fn sliding(call: &Call, input: &[usize], kernel: &[usize]) -> Result<Self> {
        let (mut axes, padding) = read_axes(call, input, kernel)?;
        let round_up = call.flag("ceil_mode", false)?;
        for axis in &mut axes {
            if padding != Padding::Explicit {
                axis.output = axis.input.div_ceil(axis.stride);
                axis.share_padding(axis.covered().saturating_sub(axis.input), padding);
            }
            let overhang = if round_up { axis.stride - 1 } else { 0 };
            let room = (axis.before + axis.input + axis.after + overhang).checked_sub(axis.reach());
            let room = room.ok_or_else(|| invalid!("the kernel {kernel:?} exceeds {input:?}"))?;
            let last = room / axis.stride;
            // Rounding up adds no window that would start past the input.
            let dropped = round_up && last * axis.stride >= axis.before + axis.input;
            axis.output = last + usize::from(!dropped);
        }
        Self::checked(axes, false)
    }

    /// The window of a pooling over the spatial sizes `input`.
    pub fn pooling(call: &Call, input: &[usize]) -> Result<Self> {
        let kernel = required(sizes(call, "kernel_shape", input.len())?, "kernel_shape")?;
        let window = Self::sliding(call, input, &kernel)?;
        if read_axes(call, input, &kernel)?.1 != Padding::Explicit {
            // Runtimes disagree on whether a negative automatic padding shifts the windows, and
            // on whether a dilation adds to it.
            let shifts = window.axes.iter().any(|axis| axis.covered() + 1 < axis.input);
            ensure!(!shifts, unsupported!("an automatic padding that comes out negative"));
            let dilated = window.axes.iter().any(|axis| axis.reach() > axis.kernel);
            ensure!(!dilated, unsupported!("an automatic padding with a dilation"));
        }
        Ok(window)
    }

    /// The window of a transposed convolution over the spatial sizes `input`.
    pub fn transposed(call: &Call, input: &[usize], kernel: &[usize]) -> Result<Self> {
        let (mut axes, padding) = read_axes(call, input, kernel)?;
        let extra = sizes(call, "output_padding", input.len())?;
        let asked = sizes(call, "output_shape", input.len())?;
        for (at, axis) in axes.iter_mut().enumerate() {
            let extra = extra.as_ref().map_or(0, |extra| extra[at]);
            let whole = (axis.input - 1) * axis.stride + axis.reach() + extra;
            let asked = asked.as_ref().map(|asked| asked[at]);
            let same = (padding != Padding::Explicit).then_some(axis.input * axis.stride);
            if let Some(output) = asked.or(same) {
                axis.share_padding(whole.saturating_sub(output), padding);
            }
            axis.output = asked.unwrap_or(whole.saturating_sub(axis.before + axis.after));
            ensure!(axis.output > 0, invalid!("the padding leaves no output"));
        }
        Self::checked(axes, true)
    }

    fn checked(axes: Vec<Axis>, transposed: bool) -> Result<Self> {
        let window = Self { axes, transposed };
        shape::count(&window.output())?;
        Ok(window)
    }

    /// The spatial sizes of the output.
    pub fn output(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.output).collect()
    }

    /// A bound on the number of all taps, which is what [`Window::taps`] costs.
    pub fn most_taps(&self) -> usize {
        let steps = |axis: &Axis| if self.transposed { axis.input } else { axis.output };
        shape::product(self.axes.iter().flat_map(|axis| [steps(axis), axis.kernel]))
    }

    /// For each output position in row-major order, the taps that miss the padding, by ascending
    /// input.
    pub fn taps(&self) -> Vec<Vec<Tap>> {
        let start = vec![vec![Tap { kernel: 0, input: 0 }]];
        self.axes.iter().fold(start, |outer, axis| {
            let join = |outer: &Vec<Tap>, inner: &Vec<Tap>| {
                let mut taps = Vec::with_capacity(outer.len() * inner.len());
                for outer in outer {
                    taps.extend(inner.iter().map(|inner| Tap {
                        kernel: outer.kernel * axis.kernel + inner.kernel,
                        input: outer.input * axis.input + inner.input,
                    }));
                }
                taps
            };
            pairs(&outer, &axis.taps(self.transposed), join)
        })
    }

    /// For each output position of a sliding window, the number of kernel elements on the input or
    /// its padding. Only a window that `ceil_mode` adds has fewer than all.
    pub fn padded_counts(&self) -> Vec<usize> {
        self.axes.iter().fold(vec![1], |outer, axis| {
            let end = axis.before + axis.input + axis.after;
            let count = |step| axis.padded(step).filter(|&at| at < end).count();
            pairs(&outer, &(0..axis.output).map(count).collect::<Vec<_>>(), |a, b| a * b)
        })
    }
}

/// `join` of each of `outer` with each of `inner`, in row-major order.
fn pairs<T>(outer: &[T], inner: &[T], join: impl Fn(&T, &T) -> T) -> Vec<T> {
    outer.iter().flat_map(|outer| inner.iter().map(|inner| join(outer, inner))).collect()
}

/// The batch size, the number of channels and the spatial sizes of an image.
pub fn split_image(shape: &[usize]) -> Result<(usize, usize, &[usize])> {
    ensure!(shape::count(shape)? > 0, unsupported!("an empty image"));
    match shape {
        [batch, channels, spatial @ ..] if !spatial.is_empty() => Ok((*batch, *channels, spatial)),
        _ => Err(invalid!("the shape {shape:?} lacks a batch, a channel or a spatial axis")),
    }
}

/// The attribute `name`, if present: `count` sizes.
fn sizes(call: &Call, name: &str, count: usize) -> Result<Option<Vec<usize>>> {
    let Some(values) = call.integers(name)? else { return Ok(None) };
    let fit = values.len() == count && values.iter().all(|&it| it <= MAX_ELEMENTS as i64);
    ensure!(fit, invalid!("{name} must be {count} sizes up to {MAX_ELEMENTS}, not {values:?}"));
    shape::sizes(&values).map(Some)
}

/// The axes as the attributes state them, still without their outputs.
fn read_axes(call: &Call, input: &[usize], kernel: &[usize]) -> Result<(Vec<Axis>, Padding)> {
    let rank = input.len();
    let stated = sizes(call, "kernel_shape", rank)?;
    let fits = kernel.len() == rank && stated.is_none_or(|stated| stated == kernel);
    ensure!(fits, invalid!("the kernel {kernel:?} does not match the input or kernel_shape"));
    let strides = sizes(call, "strides", rank)?.unwrap_or(vec![1; rank]);
    let dilations = sizes(call, "dilations", rank)?.unwrap_or(vec![1; rank]);
    let positive = ![kernel, &strides, &dilations].concat().contains(&0);
    ensure!(positive, invalid!("a kernel size, stride or dilation is zero"));
    let pads = sizes(call, "pads", 2 * rank)?.unwrap_or(vec![0; 2 * rank]);
    let unpadded = pads.iter().all(|&pad| pad == 0);
    let padding = match &*call.text("auto_pad", "NOTSET")? {
        "NOTSET" | "" => Padding::Explicit,
        _ if !unpadded => return Err(invalid!("pads and auto_pad are both given")),
        "VALID" => Padding::Explicit,
        "SAME_UPPER" => Padding::SameUpper,
        "SAME_LOWER" => Padding::SameLower,
        other => return Err(unsupported!("the padding {other:?}")),
    };
    let axis = |at: usize| Axis {
        input: input[at],
        output: 0,
        kernel: kernel[at],
        stride: strides[at],
        dilation: dilations[at],
        before: pads[at],
        after: pads[rank + at],
    };
    Ok(((0..rank).map(axis).collect(), padding))
}
