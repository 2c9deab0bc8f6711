//! What passes from the child to the parent.

use taut_core::{Answer, Rigor};

/// What the child says. On the wire: a tag, the length of the body, the body.
pub enum Message {
    /// Asks whether the caller takes a candidate, and waits for one byte.
    Offer(Vec<f64>),
    Done(Answer),
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        let bytes = |point: &[f64]| point.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let (tag, body): (u8, Vec<u8>) = match self {
            Self::Offer(point) => (b'o', bytes(point)),
            Self::Done(Answer::Candidate(point)) => (b'c', bytes(point)),
            Self::Done(Answer::Unknown(reason)) => (b'u', reason.clone().into()),
            Self::Done(Answer::Proved(Rigor::Exact)) => (b'e', Vec::new()),
            Self::Done(Answer::Proved(Rigor::Tolerance)) => (b't', Vec::new()),
            Self::Done(Answer::Stopped) => (b's', Vec::new()),
        };
        [&[tag][..], &body.len().to_ne_bytes(), &body].concat()
    }

    /// The message in `bytes`, once all of it is there.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (tag, rest) = bytes.split_first()?;
        let (length, body) = rest.split_first_chunk()?;
        let body = body.get(..usize::from_ne_bytes(*length))?;
        let point = || body.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
        Some(Self::Done(match tag {
            b'o' => return Some(Self::Offer(point())),
            b'c' => Answer::Candidate(point()),
            b'u' => Answer::Unknown(String::from_utf8_lossy(body).into_owned()),
            b'e' => Answer::Proved(Rigor::Exact),
            b't' => Answer::Proved(Rigor::Tolerance),
            _ => Answer::Stopped,
        }))
    }
}
