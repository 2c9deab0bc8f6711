//! The queries in cases/, under every abstraction, with attacks on and off.

use std::path::Path;
use std::process::Command;

/// Proofs with a margin of exactly zero, which may stay `unknown` without the exact solver.
const NO_MARGIN: &[&str] = &["strictness-at-a-corner-unsat", "strictness-on-a-plateau-unsat"];

/// The verdict, or `error` for exit status 2, and what was said about it.
fn answer(folder: &Path, model: &str, property: &str, options: &str) -> (String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_taut"))
        .current_dir(folder)
        .args(["verify", property, "--network", model, "--timeout", "30"])
        .args(options.split_whitespace())
        .output()
        .unwrap();
    let answer = match output.status.code() {
        Some(0) => String::from_utf8_lossy(&output.stdout).lines().take(1).collect(),
        Some(2) => "error".to_owned(),
        _ => output.status.to_string(),
    };
    (answer, String::from_utf8_lossy(&output.stderr).into_owned())
}

fn assert_all_right(abstraction: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut cases = csv::Reader::from_path(folder.join("expected.csv")).unwrap();
    let cases: Vec<_> = cases.records().map(Result::unwrap).collect();
    assert!(!cases.is_empty());
    let mut misses = Vec::new();
    for case in &cases {
        let (model, property) = (&case[0], &case[1]);
        let is_among = |names: &[&str]| names.iter().any(|name| property.starts_with(name));
        let accepted = match &case[2] {
            _ if is_among(NO_MARGIN) && !cfg!(feature = "z3") => "unsat unknown",
            listed => listed,
        };
        for attack in ["", "--no-attack"] {
            let options = format!("--abstraction {abstraction} {attack}");
            let (answer, said) = answer(&folder, model, property, &options);
            if !accepted.split(' ').any(|word| word == answer) {
                misses.push(format!("{property} {options}: {answer}, not {accepted}\n{said}"));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn with_the_automatic_abstraction() {
    assert_all_right("auto");
}

#[test]
fn with_merged_groups() {
    assert_all_right("inn");
}

#[test]
fn with_the_network_as_read() {
    assert_all_right("none");
}
