//! `--report`. `cargo xtask browser` runs the ignored tests, which open the pages in Chromium.
#![cfg(unix)]

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::robust;
use crate::support::{ABSOLUTE, Finished, Scratch};

const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../specs");
const ODD: &str = "\"'><img src=x onerror=document.title=1><script>document.title=1;&amp;";

/// The value of the JavaScript `expression` in the page `r.html`, once that has loaded.
fn in_browser(scratch: &Scratch, expression: &str) -> Value {
    let probe = format!(
        "<script>addEventListener('load', () => {{
           const all = (selector) => [...document.querySelectorAll(selector)];
           const texts = (selector) => all(selector).map((it) => it.textContent);
           const value = encodeURIComponent(JSON.stringify({expression}));
           document.body.textContent = '@@' + value + '@@';
         }})</script>"
    );
    scratch.write("probed.html", scratch.read("r.html") + &probe);
    let is_root = scratch.path("r.html").metadata().unwrap().uid() == 0;
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=500,900"]);
    chromium.args(is_root.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    let shown =
        Finished::from(chromium.arg(scratch.path("probed.html")).output().unwrap()).exits(0);
    let mut pieces = shown.stdout.split("@@").nth(1).unwrap().split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    serde_json::from_slice(&bytes).unwrap()
}

fn verify(scratch: &Scratch, query: &str, model: &str) -> Finished {
    let mut command = scratch.command("verify --report r.html --network");
    Finished::from(command.args([model, query]).output().unwrap()).exits(0)
}

/// A run of an instance with an odd name, a proof and an error, beside a tool that proves all.
fn compare(scratch: &Scratch) {
    scratch.write(&format!("{ODD}.vnnlib"), scratch.read("fails.vnnlib"));
    let odd = ODD.replace('"', "\"\"");
    let rows = format!(
        "z.nnet,holds.vnnlib,60\nabs.nnet,\"./{odd}.vnnlib\",60\nabs.nnet,holds.vnnlib,60\n"
    );
    scratch.write("instances.csv", rows);
    let mut command = scratch.command("run . --report r.html --tool");
    Finished::from(command.arg("bold=sh -c 'echo unsat'").output().unwrap()).exits(1);
}

#[test]
fn a_report_on_a_query_states_its_guarantee_and_ranges() {
    let scratch = Scratch::new();
    for (query, bar) in [("holds.vnnlib", "Y_0 ≥ 1.5"), ("fails.vnnlib", "Y_0 ≥ 0.5")] {
        let stderr = verify(&scratch, query, "abs.nnet").stderr;
        let (word, meaning) = stderr.lines().next().unwrap().split_once(": ").unwrap();
        let page = scratch.read("r.html");
        assert!(page.contains(&format!("<strong>{word}</strong><p>{meaning}.")), "{page}");
        assert!(page.contains(bar) && page.contains("Counterexample") == (word == "sat"));
    }
}

#[test]
fn a_report_that_cannot_be_written_costs_no_verdict() {
    let finished = Scratch::new().taut("verify holds.vnnlib --network abs.nnet --report no/r.html");
    assert_eq!(finished.exits(2).says(&["no/r.html"]).stdout, "unsat\n");
}

#[test]
fn reports_on_runs_and_data_sets_hold_their_results() {
    let scratch = robust::scratch();
    compare(&scratch);
    let page = scratch.read("r.html");
    assert!(page.contains("disagreement") && !page.contains("<img"));
    robust::objects(&scratch, "--epsilon 0.01 0.1 --report r.html");
    assert!(scratch.read("r.html").contains("1 of 3 certified at ε = 0.1"));
    robust::objects(&scratch, "--radius --report r.html");
    assert!(scratch.read("r.html").contains("mean certified radius 0.11"));
}

#[test]
#[ignore = "needs Chromium: cargo xtask browser"]
fn in_a_browser_tables_sort_by_name_and_by_time() {
    let scratch = Scratch::new();
    compare(&scratch);
    let orders = in_browser(
        &scratch,
        "[0, 0, 1, 1].map((column) => {
           all('table').at(-1).querySelectorAll('button')[column].click();
           return texts('td.name');
         })",
    );
    let odd = format!("abs_{ODD} disagreement");
    assert_eq!(orders[0], json!([odd, "abs_holds", "z_holds"]));
    assert_eq!(orders[1], json!(["z_holds", "abs_holds", odd]));
    // The error is the quickest, but solves nothing.
    assert_eq!([&orders[2][2], &orders[3][0]], ["z_holds"; 2]);
}

#[test]
#[ignore = "needs Chromium: cargo xtask browser"]
fn in_a_browser_odd_names_stay_text_and_fit_a_narrow_screen() {
    let scratch = Scratch::new();
    let (query, model) = (format!("{ODD}.vnnlib"), format!("{ODD}.nnet"));
    scratch.write(&query, scratch.read("fails.vnnlib"));
    scratch.write(&model, ABSOLUTE);
    verify(&scratch, &query, &model);
    let seen = in_browser(
        &scratch,
        "[texts('h1')[0], texts('dd')[0], document.title, all('img, script').length,
          document.documentElement.scrollWidth <= innerWidth]",
    );
    assert_eq!(seen, json!([query, model, format!("{query} · taut verify"), 2, true]));
}

#[test]
#[ignore = "needs Chromium: cargo xtask browser"]
fn in_a_browser_an_image_is_drawn_and_nothing_is_fetched() {
    let scratch = Scratch::new();
    let query = format!("{SPECS}/digit-0-within-0.1.vnnlib");
    assert!(
        verify(&scratch, &query, &format!("{SPECS}/digits-relu.onnx")).stdout.starts_with("sat")
    );
    let seen = in_browser(
        &scratch,
        "[all('img').map((it) => it.naturalWidth > 0 && it.naturalWidth == it.naturalHeight),
          performance.getEntriesByType('resource').length]",
    );
    assert_eq!(seen, json!([[true, true, true], 0]));
}
