//! The command line's contract, tested on the real binary.

mod bounds;
mod export;
mod reduce;
mod run;
mod support;
mod verify;
