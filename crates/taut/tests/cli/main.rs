//! The command line's contract, tested on the real binary.

mod bounds;
mod check;
mod export;
mod manual;
mod networks;
mod reduce;
mod report;
mod robust;
mod run;
mod slurm;
mod split;
mod support;
mod tool;
#[cfg(feature = "train")]
mod train;
mod verify;
#[cfg(target_os = "linux")]
mod writing;
