//! The command line's contract, tested on the real binary.

mod bounds;
mod export;
mod manual;
mod networks;
mod reduce;
mod robust;
mod run;
mod support;
mod tool;
#[cfg(feature = "train")]
mod train;
mod verify;
