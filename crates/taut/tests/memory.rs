//! `--memory`, tested on the real binary.

#[allow(dead_code, reason = "the other command-line tests use the rest")]
#[path = "cli/support.rs"]
mod support;

use support::Scratch;

#[test]
fn a_budget_that_is_used_up_gives_unknown_with_the_reason() {
    let scratch = Scratch::new().with_hard_query();
    let line = "verify hard.vnnlib --network hard.nnet --memory 1M --timeout 60 --json";
    let report = scratch.taut(line).exits(0).json();
    assert_eq!(report["verdict"], "unknown");
    assert!(report["reason"].as_str().unwrap().contains("memory budget of 1 MB"), "{report}");
}

#[test]
fn a_size_needs_a_number_and_a_unit() {
    let scratch = Scratch::new();
    let verify =
        |size| scratch.taut(&format!("verify holds.vnnlib --network abs.nnet --memory={size}"));
    for size in ["512", "much", "-1M", "4X", "99999999999999T"] {
        verify(size).exits(2).says(&["--memory", "512M"]);
    }
    for size in ["4G", "1.5gb", "2048MiB"] {
        assert_eq!(verify(size).exits(0).stdout, "unsat\n");
    }
}
