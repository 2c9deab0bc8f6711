//! Softmax. One over the whole output becomes the graph's head, and any other is spelt out.

use taut_core::Head;

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::Result;
use crate::onnx::tensor::Tensor;

pub fn softmax(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    head(builder, call, Head::Softmax)
}

pub fn log_softmax(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    head(builder, call, Head::LogSoftmax)
}

fn head(builder: &mut Builder, call: &Call, head: Head) -> Result<Tensor> {
    let logits = call.input(0)?;
    logits.kind.precision()?;
    // Early operator sets take all the axes from `axis` on as one.
    let early = call.opset < 13;
    let (last, axis) =
        (logits.rank().saturating_sub(1), call.axis(if early { 1 } else { -1 }, logits.rank())?);
    let classes = logits.shape()[axis..=if early { last } else { axis }].iter().product();
    if logits.len() == 0 {
        return Ok(logits.clone());
    }
    if classes == logits.len() && call.usage.is_last(call.node) {
        builder.set_head(head);
        // The logits stand in for the result, so no constant among them may be folded further.
        return builder.pinned(logits);
    }
    let swapped = |tensor: &Tensor| {
        let mut array = tensor.array()?;
        array.swap_axes(if early { last } else { axis }, last);
        Tensor::from_array(tensor.kind, array.view())
    };
    swapped(&builder.softmax(&swapped(logits)?, classes, head)?)
}
