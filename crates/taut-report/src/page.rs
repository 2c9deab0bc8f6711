//! The frame of every page, and the elements that pages share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// An answer, and what it guarantees.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Such as `sat` or `unsat`.
    pub word: String,
    /// A sentence without its capital and full stop.
    pub meaning: String,
}

/// A label and its value.
pub type Fact = (&'static str, String);

pub(crate) fn frame(command: &str, title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · taut " (command) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                main {
                    header { p.quiet { "taut " (command) } h1 { (title) } }
                    (body)
                    footer.quiet { "taut " (env!("CARGO_PKG_VERSION")) }
                }
                script { (PreEscaped(include_str!("sort.js"))) }
            }
        }
    };
    page.into_string()
}

pub(crate) fn banner(Verdict { word, meaning }: &Verdict) -> Markup {
    html! { div.banner.(tone(word)) { strong { (word) } p { (meaning) "." } } }
}

pub(crate) fn facts(facts: &[Fact]) -> Markup {
    html! { dl { @for (label, value) in facts { div { dt { (label) } dd { (value) } } } } }
}

pub(crate) fn section(heading: &str, note: &str, content: Markup) -> Markup {
    html! { section { h2 { (heading) } @if !note.is_empty() { p.quiet { (note) } } (content) } }
}

/// A table that sorts by the column whose header is clicked: by each cell's `data-key` if it has
/// one, and otherwise by its text. Columns from `first_number` on are aligned as numbers.
pub(crate) fn table(headers: &[&str], first_number: usize, rows: Markup) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for (column, header) in headers.iter().enumerate() {
                th.number[column >= first_number] scope="col" { button { (header) } }
            } } }
            tbody { (rows) }
        } }
    }
}

/// A cell that shows `text` and sorts by `key`.
pub(crate) fn number(key: f64, text: impl maud::Render) -> Markup {
    html! { td.number data-key=(format!("{key:e}")) { (text) } }
}

pub(crate) fn count(count: usize) -> Markup {
    number(count as f64, count)
}

pub(crate) fn badge(word: &str) -> Markup {
    html! { span.badge.(tone(word)) { (word) } }
}

fn tone(word: &str) -> &'static str {
    match word {
        "unsat" | "robust" => "good",
        "sat" | "broken" | "wrong" => "bad",
        "unknown" | "timeout" | "timed-out" | "timed out" | "error" | "interrupted" => "open",
        _ => "plain",
    }
}
