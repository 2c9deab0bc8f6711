//! The command line's contract, tested on the real binary.

mod bounds;
mod export;
mod networks;
mod reduce;
mod robust;
mod run;
mod support;
#[cfg(feature = "train")]
mod train;
mod verify;
