//! The two operators that take nearly all the time, each as one node of candle's tape.
//!
//! A batch is a matrix with a row per neuron and a column per sample. Gathering the patches of a
//! convolution then copies whole rows, and the convolution itself is one matrix product.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CustomOp2, CustomOp3, Layout, Result, Shape, Storage, Tensor, bail};
use taut_core::kernel::vectorized;

/// `weights * patches(input) + bias`. Without `patches` the layer is dense.
///
/// `weights` is `[groups, channels of a group, inputs of a channel]`, and `patches` lists for each
/// of those inputs the row that it reads at each place of the output.
pub fn linear(
    weights: &Tensor,
    bias: &Tensor,
    patches: Option<&Tensor>,
    input: &Tensor,
) -> Result<Tensor> {
    let (groups, _, width) = weights.dims3()?;
    let columns = match patches {
        Some(patches) => input.detach().index_select(patches, 0)?,
        None => input.detach(),
    };
    let columns = columns.reshape((groups, width, ()))?;
    weights.apply_op3(bias, input, Linear { columns, patches: patches.cloned() })
}

/// Unlike candle's own product, this skips the gradients that nothing needs: a third of the work of
/// a first layer, and half of an attack's.
struct Linear {
    columns: Tensor,
    patches: Option<Tensor>,
}

impl CustomOp3 for Linear {
    fn name(&self) -> &'static str {
        "linear"
    }

    fn cpu_fwd(
        &self,
        weights: &CpuStorage,
        layout: &Layout,
        bias: &CpuStorage,
        bias_layout: &Layout,
        _: &CpuStorage,
        input: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let ((groups, rows, width), samples) = (layout.shape().dims3()?, input.dim(1)?);
        let length = self.columns.dim(2)?;
        let (columns, columns_layout) = self.columns.storage_and_layout();
        let Storage::Cpu(columns) = &*columns else { bail!("not in main memory") };
        let sizes = (groups, rows, length, width);
        let CpuStorage::F32(mut sums) = weights.matmul(columns, sizes, layout, columns_layout)?
        else {
            bail!("not float32")
        };
        for (row, bias) in sums.chunks_mut(length).zip(slice(bias, bias_layout)?) {
            row.iter_mut().for_each(|sum| *sum += bias);
        }
        let shape = (sums.len() / samples, samples);
        Ok((CpuStorage::F32(sums), shape.into()))
    }

    fn bwd(
        &self,
        weights: &Tensor,
        bias: &Tensor,
        input: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let (groups, rows, _) = weights.dims3()?;
        let gradient = gradient.reshape((groups, rows, ()))?;
        let of_input = || {
            let of_columns =
                weights.detach().t()?.matmul(&gradient)?.reshape(((), input.dim(1)?))?;
            match &self.patches {
                Some(patches) => input.zeros_like()?.index_add(patches, &of_columns, 0),
                None => Ok(of_columns),
            }
        };
        Ok((
            weights.track_op().then(|| gradient.matmul(&self.columns.t()?)).transpose()?,
            bias.track_op().then(|| row_sums(&gradient, &gradient, bias, |g, _| g)).transpose()?,
            input.track_op().then(of_input).transpose()?,
        ))
    }
}

/// `z` where it is positive, and otherwise `z` times the slope of its row.
pub fn rectify(input: &Tensor, slopes: &Tensor) -> Result<Tensor> {
    input.apply_op2(slopes, Rectify)
}

struct Rectify;

impl CustomOp2 for Rectify {
    fn name(&self) -> &'static str {
        "rectify"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        layout: &Layout,
        slopes: &CpuStorage,
        slopes_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let input = slice(input, layout)?;
        let result = bent(input, input, slice(slopes, slopes_layout)?);
        Ok((CpuStorage::F32(result), layout.shape().clone()))
    }

    fn bwd(
        &self,
        input: &Tensor,
        slopes: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let own = slopes.to_vec1()?;
        let of_input = with_values(gradient, |g| with_values(input, |z| Ok(bent(g, z, &own))))?;
        let of_slopes =
            || row_sums(gradient, input, slopes, |g, z| if z > 0.0 { 0.0 } else { g * z });
        Ok((
            Some(Tensor::from_vec(of_input, input.shape(), input.device())?),
            slopes.track_op().then(of_slopes).transpose()?,
        ))
    }
}

/// `values`, times the slope of their row where `signs` is not positive.
fn bent(values: &[f32], signs: &[f32], slopes: &[f32]) -> Vec<f32> {
    let (mut result, length) = (values.to_vec(), values.len() / slopes.len());
    vectorized(
        #[inline(always)]
        || {
            let rows = result.chunks_mut(length).zip(signs.chunks(length));
            for ((row, signs), &slope) in rows.zip(slopes) {
                for (value, &sign) in row.iter_mut().zip(signs) {
                    *value *= if sign > 0.0 { 1.0 } else { slope };
                }
            }
        },
    );
    result
}

/// `Σ term(a, b)` over each row, where there is a row for each element of `like`.
fn row_sums(
    a: &Tensor,
    b: &Tensor,
    like: &Tensor,
    term: impl Fn(f32, f32) -> f32,
) -> Result<Tensor> {
    const LANES: usize = 16;
    let length = a.elem_count() / like.elem_count();
    let sum = |(a, b): (&[f32], &[f32])| {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            sums = std::array::from_fn(|lane| sums[lane] + term(a[lane], b[lane]));
        }
        sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).sum::<f32>()
    };
    let sums = with_values(a, |a| {
        with_values(b, |b| Ok(Vec::from_iter(a.chunks(length).zip(b.chunks(length)).map(sum))))
    })?;
    Tensor::from_vec(sums, like.shape(), like.device())
}

/// Runs `work` on the elements of `tensor`, without copying them if they lie in order.
pub fn with_values<T>(tensor: &Tensor, work: impl FnOnce(&[f32]) -> Result<T>) -> Result<T> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { bail!("not in main memory") };
    work(slice(storage, layout)?)
}

fn slice<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("not contiguous") };
    Ok(&storage.as_slice()?[start..end])
}
