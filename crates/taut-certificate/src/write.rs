//! Streaming steps to a file, from any thread and in any order of nodes.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Header, MAGIC, NodeId, ROOT, Step, VERSION};

const BUFFER_BYTES: usize = 1 << 18;

/// Where a search leaves its steps.
pub trait Record: Sync {
    /// The number of a new node.
    fn node(&self) -> NodeId;

    /// Appends `step` to `node`.
    fn record(&self, node: NodeId, step: &Step);
}

/// A certificate on its way to `W`. A failed write does not stop the search, as its verdict is
/// still of use; [`Writer::finish`] reports it.
pub struct Writer<W: Write> {
    sink: Mutex<io::Result<BufWriter<W>>>,
    last_node: AtomicU32,
}

impl<W: Write> Writer<W> {
    /// Starts a certificate.
    pub fn new(sink: W, header: &Header) -> Self {
        let sink = Mutex::new(Ok(BufWriter::with_capacity(BUFFER_BYTES, sink)));
        let writer = Self { sink, last_node: AtomicU32::new(ROOT) };
        writer.write(&[format!("{MAGIC}{VERSION}\n").as_bytes(), &encode(header)]);
        writer
    }

    fn write(&self, parts: &[&[u8]]) {
        let mut sink = self.sink.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(open) = &mut *sink
            && let Err(error) = parts.iter().try_for_each(|part| open.write_all(part))
        {
            *sink = Err(error);
        }
    }

    /// Writes what is left, or returns the first error.
    pub fn finish(self) -> io::Result<()> {
        self.sink.into_inner().unwrap_or_else(PoisonError::into_inner)?.flush()
    }
}

impl<W: Write + Send> Record for Writer<W> {
    fn node(&self) -> NodeId {
        self.last_node.fetch_add(1, Ordering::Relaxed).wrapping_add(1)
    }

    fn record(&self, node: NodeId, step: &Step) {
        let bytes = encode(step);
        self.write(&[&encode(&(node, bytes.len())), &bytes]);
    }
}

fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    let size = postcard::experimental::serialized_size(value).unwrap_or(0);
    postcard::to_extend(value, Vec::with_capacity(size)).expect("lists have known lengths")
}

/// One node of a certificate, or of none: then nothing is computed or written.
#[derive(Clone, Copy, Default)]
pub struct Page<'a> {
    record: Option<&'a dyn Record>,
    /// The node's number.
    pub node: NodeId,
}

impl<'a> Page<'a> {
    /// The root of the certificate that goes to `record`.
    pub fn root(record: &'a dyn Record) -> Self {
        Self { record: Some(record), node: ROOT }
    }

    /// Whether a certificate is being written.
    pub fn is_kept(self) -> bool {
        self.record.is_some()
    }

    /// A new node, which no step refers to yet.
    pub fn fresh(self) -> Self {
        Self { node: self.record.map_or(ROOT, Record::node), ..self }
    }

    /// Appends a step.
    pub fn write(self, step: impl FnOnce() -> Step) {
        if let Some(record) = self.record {
            record.record(self.node, &step());
        }
    }

    /// Ends this node with a cut, and returns the nodes below and above it.
    pub fn split(self, name: crate::Name, at: f64) -> [Self; 2] {
        let halves = [self.fresh(), self.fresh()];
        self.write(|| Step::Split { name, at, nodes: halves.map(|half| half.node) });
        halves
    }

    /// Records that `other` proves `goals`.
    pub fn delegate(self, goals: impl IntoIterator<Item = u32>, other: Self) {
        self.write(|| Step::Delegate { goals: goals.into_iter().collect(), node: other.node });
    }
}
