//! The memory budget of the process.

use std::cell::OnceCell;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The share of the machine's memory, or of the container's, that is the default budget.
const DEFAULT_SHARE: f64 = 0.8;

/// Reads a size such as `512M` or `1.5 GB`, in units of 1024.
pub fn bytes(text: &str) -> Result<u64, String> {
    let parsed = parse_size::Config::new().with_binary().parse_size(text.trim());
    let has_unit = text.contains(|letter: char| letter.is_ascii_alphabetic());
    parsed
        .ok()
        .filter(|_| has_unit)
        .ok_or_else(|| "expected a size with a unit, such as 512M or 4G".into())
}

/// A budget that was given, or the default. The machine is only asked once work has taken a while.
pub struct Budget(OnceCell<u64>);

impl Budget {
    pub fn new(given: Option<u64>) -> Self {
        Self(given.map_or_else(OnceCell::new, OnceCell::from))
    }

    /// The budget in bytes, if the process holds more than that.
    pub fn exceeded(&self) -> Option<u64> {
        let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        let held = system.process(pid)?.memory();
        let budget = *self.0.get_or_init(|| {
            system.refresh_memory();
            let total = system.cgroup_limits().map_or(system.total_memory(), |it| it.total_memory);
            (total as f64 * DEFAULT_SHARE) as u64
        });
        (held > budget).then_some(budget)
    }
}
