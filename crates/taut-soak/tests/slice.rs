//! The first seeds of the soak.

use std::num::NonZeroUsize;

#[test]
fn no_verdict_is_wrong_and_every_family_is_decided() {
    let tally = taut_soak::soak(0..1024, NonZeroUsize::MIN, 1);
    assert!(tally.failures().is_empty(), "{tally}");
    for (family, counts) in tally.families() {
        let decided = counts.unsat + counts.sat + counts.candidate;
        assert!(counts.violated > 0 && 5 * decided > counts.queries, "{family}\n{tally}");
    }
}
