//! The `taut` binary.

use mimalloc::MiMalloc;
use taut::cli::Budgeted;

#[global_allocator]
static ALLOCATOR: Budgeted<MiMalloc> = Budgeted(MiMalloc);

fn main() {
    taut::cli::main(std::env::args_os(), None)
}
