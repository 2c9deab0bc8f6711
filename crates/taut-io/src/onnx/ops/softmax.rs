//! A softmax over the whole output, which becomes the graph's head.

use taut_core::Head;

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, unsupported};
use crate::onnx::tensor::Tensor;

pub fn softmax(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    head(builder, call, Head::Softmax)
}

pub fn log_softmax(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    head(builder, call, Head::LogSoftmax)
}

fn head(builder: &mut Builder, call: &Call, head: Head) -> Result<Tensor> {
    let last = call.usage.is_last(call.node);
    ensure!(last, unsupported!("a {head:?} that is not the last step to the only output"));
    let logits = call.input(0)?;
    logits.kind.precision()?;
    // Early operator sets take all the axes from `axis` on as one.
    let classes = match call.opset {
        ..13 => logits.shape()[call.axis(1, logits.rank())?..].iter().product(),
        _ => logits.shape()[call.axis(-1, logits.rank())?],
    };
    let total = logits.len();
    ensure!(
        classes == total,
        unsupported!("a {head:?} over {classes} of {total} outputs at a time")
    );
    builder.set_head(head);
    // The logits stand in for the result, so no constant among them may be folded further.
    builder.pinned(logits)
}
