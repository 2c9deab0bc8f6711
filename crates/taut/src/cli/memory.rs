//! The memory budget of the process.

use std::cell::OnceCell;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::cli::allocator;

/// The share of the machine's free memory, or of the container's or job's limit, that is the default budget.
const DEFAULT_SHARE: f64 = 0.8;

/// Reads a size such as `512M` or `1.5 GB`, in units of 1024.
pub fn bytes(text: &str) -> Result<u64, String> {
    let parsed = parse_size::Config::new().with_binary().parse_size(text.trim());
    let has_unit = text.contains(|letter: char| letter.is_ascii_alphabetic());
    parsed
        .ok()
        .filter(|&bytes| has_unit && bytes > 0)
        .ok_or_else(|| "expected a size with a unit, such as 512M or 4G".into())
}

/// A budget that was given, or the default. The machine is only asked once work has taken a while.
pub struct Budget(OnceCell<u64>);

impl Budget {
    pub fn new(given: Option<u64>) -> Self {
        given.into_iter().for_each(allocator::set_budget);
        Self(given.map_or_else(OnceCell::new, OnceCell::from))
    }

    /// Why the search must end, if it has run out of memory.
    pub fn exceeded(&self) -> Option<String> {
        let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        let process = system.process(pid)?;
        let (held, group) = (process.memory(), || process.cgroup_limits());
        let budget = *self.0.get_or_init(|| {
            let mut machine = System::new().ok();
            machine.iter_mut().for_each(System::refresh_memory);
            let free = machine.map(|machine| machine.available_memory()).filter(|&free| free > 0);
            let limits = [free.map(|free| free + held), group().map(|it| it.total_memory)];
            (limits.into_iter().flatten().min().unwrap_or(u64::MAX) as f64 * DEFAULT_SHARE) as u64
        });
        allocator::set_budget(budget);
        let megabytes = budget >> 20;
        match (held > budget, allocator::is_exhausted()) {
            (true, _) => Some(format!("the memory budget of {megabytes} MB is used up")),
            (_, true) => Some(format!(
                "it takes more than the memory budget of {megabytes} MB, or than the system gives"
            )),
            _ => None,
        }
    }
}
