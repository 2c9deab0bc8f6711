use crate::support::Scratch;

const HOLDS: &str = "holds.vnnlib --network abs.nnet";
const FAILS: &str = "fails.vnnlib --network abs.nnet";

fn names(scratch: &Scratch) -> Vec<String> {
    let entries = scratch.path("").read_dir().unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_certificate_is_valid_for_its_own_query_however_that_is_saved() {
    let scratch = Scratch::new();
    scratch.taut(&format!("verify {HOLDS} --proof p")).exits(0);
    scratch.write(
        "holds.vnnlib",
        "\u{feff}; saved again\r\n".to_owned() + &scratch.read("holds.vnnlib"),
    );
    let valid = scratch.taut(&format!("check {HOLDS} --proof p")).exits(0);
    assert_eq!(valid.says(&["holds, in exact arithmetic"]).stdout, "valid\n");
    let invalid = scratch.taut(&format!("check {FAILS} --proof p")).exits(1);
    assert_eq!(invalid.says(&["another query"]).stdout, "invalid\n");
    scratch.taut(&format!("check {HOLDS} --normalise --proof p")).exits(1).says(&["another model"]);
    scratch.taut(&format!("check {HOLDS} --proof abs.nnet")).exits(1).says(&["not a certificate"]);
    scratch.taut(&format!("check {HOLDS} --proof none")).exits(2).says(&["none"]);
    scratch.write("later", "taut certificate 99\n");
    scratch.taut(&format!("check {HOLDS} --proof later")).exits(1).says(&["version 99"]);
}

#[test]
fn the_arithmetic_is_named_and_can_be_demanded() {
    let scratch = Scratch::new();
    for arithmetic in ["real", "float32"] {
        let line = format!("verify {HOLDS} --arithmetic {arithmetic} --proof {arithmetic} --json");
        assert_eq!(scratch.taut(&line).exits(0).json()["arithmetic"], arithmetic);
    }
    let demand = |file| scratch.taut(&format!("check {HOLDS} --arithmetic float32 --proof {file}"));
    demand("float32").exits(0).says(&["every float32 run"]);
    demand("real").exits(1).says(&["not for float32"]);
}

#[test]
fn only_a_proof_leaves_a_file() {
    let scratch = Scratch::new().with_hard_query();
    scratch.write("old", "kept");
    let before = names(&scratch);
    scratch.taut(&format!("verify {FAILS} --proof new")).exits(0);
    scratch.taut("verify hard.vnnlib --network hard.nnet --timeout 0.2 --proof old").exits(0);
    scratch.taut(&format!("verify {HOLDS} --backend milp --proof new")).exits(2).says(&["sip"]);
    scratch.taut(&format!("verify {HOLDS} --proof no/folder")).exits(2).says(&["no/folder"]);
    assert_eq!((names(&scratch), scratch.read("old")), (before, "kept".into()));
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let scratch = Scratch::new();
    scratch.taut(&format!("split {HOLDS} --out set --parts 1")).exits(0);
    for line in [
        format!("verify {HOLDS} --proof ./abs.nnet"),
        format!("verify {HOLDS} --proof same --report ./same"),
        format!("export {HOLDS} --format lp --output holds.vnnlib"),
        format!("abstract {HOLDS} --output a.onnx --output-query holds.vnnlib"),
        "abstract --network abs.nnet --output abs.nnet".into(),
        "split set/parts/part-1.vnnlib --network abs.nnet --out set".into(),
    ] {
        scratch.taut(&line).exits(2).says(&["would be lost"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_costs_the_certificate_but_not_the_verdict() {
    let finished = Scratch::new().taut(&format!("verify {HOLDS} --proof /dev/full")).exits(2);
    assert_eq!(finished.says(&["/dev/full"]).stdout, "unsat\n");
}

#[test]
fn a_witness_replays_from_every_form() {
    let scratch = Scratch::new();
    scratch.write("printed", scratch.taut(&format!("verify {FAILS} --result-file result")).stdout);
    scratch.write("json", scratch.taut(&format!("verify {FAILS} --json")).stdout);
    for file in ["printed", "result", "json"] {
        scratch.taut(&format!("check {FAILS} --witness {file}")).exits(0).says(&["violates"]);
        scratch.taut(&format!("check {HOLDS} --witness {file}")).exits(1);
    }
    scratch.taut(&format!("check {FAILS} --proof result")).exits(2).says(&["--witness"]);
    for (witness, cause) in [
        ("((X_0 1.01) (Y_0 1.01))", "outside"),
        ("((X_0 0.25) (Y_0 0.75))", "safe there"),
        ("((X_0 0.75) (Y_0 0.9))", "the model gives 0.75"),
    ] {
        scratch.write("forged", witness);
        scratch.taut(&format!("check {FAILS} --witness forged")).exits(1).says(&[cause]);
    }
}

#[test]
fn one_thread_repeats_its_run_to_the_byte() {
    let (scratch, specs) = (Scratch::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../specs"));
    let run = |options: &str| {
        let mut command = scratch.command(&format!("verify --threads 1 --seed 3 --json {options}"));
        let output = command
            .arg(format!("{specs}/within-actuator-limits.vnnlib"))
            .arg(format!("--network={specs}/cruise.nnet"))
            .output();
        let mut json = crate::support::Finished::from(output.unwrap()).exits(0).json();
        json["seconds"].take();
        (json, std::fs::read(scratch.path("p")).unwrap())
    };
    for options in ["--proof p", "--abstraction inn"] {
        let first = run(options);
        assert!(first.0["domains"].as_u64() > Some(9) && first == run(options), "{}", first.0);
    }
}
