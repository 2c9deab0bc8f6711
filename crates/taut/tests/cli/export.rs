//! `taut export`.

use crate::support::Scratch;

#[test]
fn each_format_goes_to_standard_output_or_a_file() {
    let scratch = Scratch::new();
    for (format, keyword) in [("lp", "subject to"), ("smtlib", "(check-sat)")] {
        let line = format!("export holds.vnnlib --network abs.nnet --format {format}");
        let printed = scratch.taut(&line).exits(0).stdout;
        assert!(printed.to_lowercase().contains(keyword), "{printed}");
        assert_eq!(scratch.taut(&format!("{line} --output out.txt")).exits(0).stdout, "");
        assert_eq!(scratch.read("out.txt"), printed);
    }
}
