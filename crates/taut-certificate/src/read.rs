//! Finding the steps of each node in the bytes of a certificate.

use crate::{Header, MAGIC, NodeId, Step, VERSION};

/// Why some bytes are no certificate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// They do not start as one.
    #[error("this is not a certificate of taut")]
    Foreign,
    /// A later release wrote them.
    #[error(
        "the certificate has version {0} of the format, and this taut reads up to version {VERSION}"
    )]
    Version(u32),
    /// They end early or hold something else than steps.
    #[error("the certificate is damaged or cut short")]
    Damaged,
}

/// A certificate whose steps are decoded on demand.
pub struct Certificate<'a> {
    /// What it is about.
    pub header: Header,
    /// Each step with its node: by node, and within one in the order of the file.
    records: Vec<(NodeId, &'a [u8])>,
}

impl<'a> Certificate<'a> {
    /// Reads the header and finds the records.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let rest = bytes.strip_prefix(MAGIC.as_bytes()).ok_or(FormatError::Foreign)?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match String::from_utf8_lossy(&rest[..digits]).parse() {
            Ok(VERSION) => {}
            Ok(other) => return Err(FormatError::Version(other)),
            Err(_) => return Err(FormatError::Foreign),
        }
        let rest = rest[digits..].strip_prefix(b"\n").ok_or(FormatError::Damaged)?;
        let (header, mut rest) = take(rest)?;
        let mut records: Vec<(NodeId, &[u8])> = Vec::new();
        while !rest.is_empty() {
            let record: (NodeId, &[u8]);
            (record, rest) = take(rest)?;
            (!record.1.is_empty()).then_some(()).ok_or(FormatError::Damaged)?;
            records.push(record);
        }
        records.sort_by_key(|record| record.0);
        Ok(Self { header, records })
    }

    /// The steps of `node`, in order.
    pub fn steps(&self, node: NodeId) -> impl Iterator<Item = Result<Step, FormatError>> {
        let first = self.records.partition_point(|record| record.0 < node);
        let own = self.records[first..].iter().take_while(move |record| record.0 == node);
        own.map(|record| match take(record.1)? {
            (step, []) => Ok(step),
            _ => Err(FormatError::Damaged),
        })
    }

    /// The nodes that have steps, ascending.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.records.chunk_by(|a, b| a.0 == b.0).map(|own| own[0].0)
    }
}

fn take<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), FormatError> {
    postcard::take_from_bytes(bytes).map_err(|_| FormatError::Damaged)
}
