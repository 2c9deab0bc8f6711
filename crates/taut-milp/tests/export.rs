//! HiGHS reads the exported file, and finds what the exact oracle finds.

#![cfg(feature = "highs")]
#![allow(unsafe_code)]

#[allow(dead_code)]
#[path = "../../taut-encode/tests/support/mod.rs"]
mod support;

use std::ffi::CString;

use highs_sys::*;
use support::Truth;
use taut_core::Query;

fn is_feasible(queries: &[Query]) -> bool {
    let file = tempfile::Builder::new().suffix(".lp").tempfile().unwrap();
    taut_encode::write_lp(queries, file.as_file()).unwrap();
    let path = CString::new(file.path().to_str().unwrap()).unwrap();
    // SAFETY: the solver is used only between its creation and destruction, with live strings.
    let (read, status) = unsafe {
        let highs = Highs_create();
        Highs_setBoolOptionValue(highs, c"output_flag".as_ptr(), 0);
        let read = Highs_readModel(highs, path.as_ptr());
        Highs_run(highs);
        let status = Highs_getModelStatus(highs);
        Highs_destroy(highs);
        (read, status)
    };
    assert_ne!(read, STATUS_ERROR);
    assert!([MODEL_STATUS_OPTIMAL, MODEL_STATUS_INFEASIBLE].contains(&status), "status {status}");
    status == MODEL_STATUS_OPTIMAL
}

#[test]
fn chosen_queries() {
    for (name, problem, truth) in support::problems() {
        // The format closes strict inequalities.
        assert_eq!(is_feasible(&[problem.query()]), truth != Truth::Holds, "{name}");
    }
    assert!(!is_feasible(&[]));
}

#[test]
fn random_properties_with_all_their_cases() {
    for seed in 0..100 {
        let (cases, violated) = support::random_cases(seed);
        let queries: Vec<_> = cases.iter().map(support::Problem::query).collect();
        assert_eq!(is_feasible(&queries), violated, "seed {seed}");
    }
}
