//! The `taut` binary.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    taut::cli::main(std::env::args_os(), None)
}
