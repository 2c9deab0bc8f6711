//! The inputs of the unit tests use every operator, so the fuzzers start from them.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs};

const LONGEST: usize = 4096;

/// Saves `input` for the fuzz target `target`, if `cargo xtask fuzz` has named a folder.
pub fn keep(target: &str, input: &[u8]) {
    if let Some(folder) = env::var_os("TAUT_FUZZ_SEEDS").filter(|_| input.len() <= LONGEST) {
        let (folder, mut hasher) = (Path::new(&folder).join(target), DefaultHasher::new());
        hasher.write(input);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(hasher.finish().to_string()), input).unwrap();
    }
}
