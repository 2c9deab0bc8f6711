//! The NNet text format: a header, then the weights and biases of each dense ReLU layer.

use taut_core::{Activation, Graph, Interval, Matrix, NodeId, Op, Precision};

use crate::limits::{MAX_ELEMENTS, MAX_ENTRIES, MOST_LAYERS};
use crate::{ErrorKind, Normalisation};

/// The network in `bytes`, with each decimal taken as the nearest `f64`.
pub(crate) fn parse(bytes: &[u8], normalisation: Normalisation) -> Result<Graph, ErrorKind> {
    let text = String::from_utf8_lossy(bytes);
    let mut lines = Lines { rest: text.trim_start_matches('\u{feff}'), number: 0, commas: false };
    let counts =
        lines.sizes(4, "the numbers of layers, inputs and outputs and the widest layer")?;
    let (layers, inputs, outputs) = (counts[0], counts[1], counts[2]);
    ErrorKind::at_most(layers, MOST_LAYERS, "layers")?;
    let sizes = lines.sizes(layers + 1, "the layer sizes")?;
    ErrorKind::at_most(sizes.iter().sum(), MAX_ELEMENTS, "inputs and neurons")?;
    let weights = sizes.windows(2).map(|pair| pair[0].saturating_mul(pair[1]));
    ErrorKind::at_most(weights.fold(0, usize::saturating_add), MAX_ENTRIES, "weights")?;
    if (sizes[0], sizes[layers]) != (inputs, outputs) {
        return Err(lines.error(format!("the sizes must run from {inputs} to {outputs}")));
    }
    lines.numbers(1, "the unused flag")?;
    let scaling = Scaling::read(&mut lines, inputs, normalisation)?;

    let mut graph = Graph::new(inputs, Precision::Double);
    let mut node = scaling.as_ref().map_or(Graph::INPUT, |it| it.push_input(&mut graph));
    for layer in 1..=layers {
        let (columns, rows) = (sizes[layer - 1], sizes[layer]);
        let weights = lines.table(rows, columns, &format!("the weights of layer {layer}"))?;
        let bias = lines.table(rows, 1, &format!("a bias of layer {layer}"))?;
        node = graph.push_affine(&[node], Matrix::dense(rows, columns, weights), bias);
        if layer < layers {
            node = graph.push_activation(node, Activation::RELU);
        }
    }
    if lines.advance()?.is_some() {
        return Err(lines.error("data follows the last layer".into()));
    }
    if let Some(Scaling { means, ranges, .. }) = scaling {
        let factors = Matrix::diagonal(&vec![ranges[inputs]; outputs]);
        graph.push_affine(&[node], factors, vec![means[inputs]; outputs]);
    }
    Ok(graph)
}

/// The header's normalisation. The last mean and the last range serve all outputs.
struct Scaling {
    minima: Vec<f64>,
    maxima: Vec<f64>,
    means: Vec<f64>,
    ranges: Vec<f64>,
}

impl Scaling {
    /// Reads the four lines, and returns them if they are to be applied.
    fn read(
        lines: &mut Lines,
        inputs: usize,
        normalisation: Normalisation,
    ) -> Result<Option<Self>, ErrorKind> {
        let apply = normalisation == Normalisation::Apply;
        let minima = lines.numbers(inputs, "the input minima")?;
        let maxima = lines.numbers(inputs, "the input maxima")?;
        let holds_a_number = |(&low, &high): (&f64, &f64)| low.max(f64::MIN) <= high.min(f64::MAX);
        if apply && !minima.iter().zip(&maxima).all(holds_a_number) {
            return Err(lines.error("no number lies between a minimum and its maximum".into()));
        }
        let means = lines.table(1, inputs + 1, "the means")?;
        let ranges = lines.table(1, inputs + 1, "the ranges")?;
        if apply && ranges[..inputs].contains(&0.0) {
            return Err(lines.error("an input's range is zero".into()));
        }
        Ok(apply.then_some(Self { minima, maxima, means, ranges }))
    }

    /// Appends `(clamp(x) - mean) / range`.
    fn push_input(&self, graph: &mut Graph) -> NodeId {
        let inputs = graph.inputs();
        let limits = self.minima.iter().zip(&self.maxima);
        let ranges = limits.map(|(&lower, &upper)| Interval::new(lower, upper)).collect();
        let clamped = graph.push_clip(Graph::INPUT, ranges);
        let shifts = self.means[..inputs].iter().map(|mean| -mean).collect();
        let source = graph.push_affine(&[clamped], Matrix::diagonal(&vec![1.0; inputs]), shifts);
        graph.push(Op::Divide { source, divisors: self.ranges[..inputs].to_vec() })
    }
}

/// The lines that are still to be read.
struct Lines<'a> {
    rest: &'a str,
    /// The number of the line last read.
    number: usize,
    /// Whether that line ended in a comma.
    commas: bool,
}

impl<'a> Lines<'a> {
    fn error(&self, message: String) -> ErrorKind {
        ErrorKind::Syntax { line: self.number.max(1), message }
    }

    /// The next line that holds more than a comment and separators.
    fn advance(&mut self) -> Result<Option<&'a str>, ErrorKind> {
        while !self.rest.is_empty() {
            self.number += 1;
            let end = memchr::memchr2(b'\n', b'\r', self.rest.as_bytes());
            let (whole, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
            let line = whole.split_once("//").map_or(whole, |parts| parts.0);
            if line.chars().all(is_separator) {
                continue;
            }
            let commas = std::mem::replace(&mut self.commas, line.trim_end().ends_with(','));
            if commas && !self.commas && end.is_none() {
                return Err(self.error("the file ends in the middle of a line".into()));
            }
            return Ok(Some(line));
        }
        Ok(None)
    }

    /// The next line, which is `what`: `count` numbers, perhaps infinite.
    fn numbers(&mut self, count: usize, what: &str) -> Result<Vec<f64>, ErrorKind> {
        let line = self.advance()?;
        let line = line.ok_or_else(|| self.error(format!("the file ends before {what}")))?;
        let number = |word: &str| match word.parse::<f64>() {
            Ok(value) if !value.is_nan() => Ok(value),
            _ => Err(self.error(format!(
                "expected {what}, but `{:.40}` is not a number (comments start with //)",
                word.escape_debug().to_string()
            ))),
        };
        let mut words = line.split(is_separator).filter(|word| !word.is_empty());
        let numbers = words.by_ref().take(count).map(number).collect::<Result<Vec<_>, _>>()?;
        let surplus = words.try_fold(0, |surplus, word| number(word).map(|_| surplus + 1))?;
        match numbers.len() + surplus {
            found if found == count => Ok(numbers),
            found => Err(self.error(format!("found {found} numbers for {what}, not {count}"))),
        }
    }

    /// The next `rows` lines of `columns` finite numbers each.
    fn table(&mut self, rows: usize, columns: usize, what: &str) -> Result<Vec<f64>, ErrorKind> {
        let mut table = Vec::new();
        for _ in 0..rows {
            let row = self.numbers(columns, what)?;
            if row.iter().any(|value| value.is_infinite()) {
                return Err(self.error(format!("{what} must be finite")));
            }
            table.extend(row);
        }
        Ok(table)
    }

    /// The next line, of `count` positive whole numbers.
    fn sizes(&mut self, count: usize, what: &str) -> Result<Vec<usize>, ErrorKind> {
        let numbers = self.numbers(count, what)?;
        if !numbers.iter().all(|size| size.fract() == 0.0 && (1.0..=1e9).contains(size)) {
            return Err(self.error(format!("{what} must be whole numbers from 1 to 10^9")));
        }
        Ok(numbers.into_iter().map(|size| size as usize).collect())
    }
}

fn is_separator(character: char) -> bool {
    matches!(character, ',' | ';') || character.is_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `y = 1 - relu(x0 + 2 x1) + relu(3 x0 - 1)` before normalisation.
    const TEXT: &str = "// A comment.\n2,2,1,2,\n2,2,1,\n0,\n-4,-1e300,\n4,inf,\n2,0,100,\n2,4,10,\n\
                        1,2,\n3,0,\n0,\n-1,\n-1,1,\n1.0,\n";

    fn output(text: &str, normalisation: Normalisation, input: [f64; 2]) -> f64 {
        parse(text.as_bytes(), normalisation).unwrap().evaluate(&input)[0]
    }

    #[test]
    fn the_layers_are_read_however_the_text_was_saved() {
        for text in [
            TEXT.into(),
            format!("\u{feff}{}", TEXT.replace('\n', "\r\n\r\n")),
            TEXT.replace('\n', "\r"),
            TEXT.replace(",\n", "\n").replace(',', ";").trim_end().into(),
            TEXT.replace(',', "\t").replace("inf", "INF") + "// The end.",
        ] {
            assert_eq!(output(&text, Normalisation::Skip, [5.0, 6.0]), -2.0);
        }
    }

    #[test]
    fn normalisation_clamps_and_scales() {
        for (raw, scaled) in [([3., 2.], [0.5, 0.5]), ([9., 8.], [1., 2.]), ([-9., 8.], [-3., 2.])]
        {
            let expected = output(TEXT, Normalisation::Skip, scaled) * 10.0 + 100.0;
            assert_eq!(output(TEXT, Normalisation::Apply, raw), expected);
        }
    }

    #[test]
    fn faults_name_their_line() {
        for (from, to, message) in [
            ("// A comment.", "Title", "line 1: expected the numbers of layers"),
            ("2,2,1,2,", "2,3,1,2,", "line 3: the sizes must run from 3 to 1"),
            ("2,2,1,2,", "1e30,2,1,2,", "line 2: the numbers of layers"),
            ("2,2,1,2,", "2e6,2,1,2,", "the contents exceed the limit of 1048576 layers"),
            ("2,2,1,\n", "2,1e9,1,\n", "the contents exceed the limit of 33554432 inputs and"),
            ("2,2,1,\n", "2e4,2e4,1,\n", "the contents exceed the limit of 268435456 weights"),
            ("3,0,", "3,0,1,", "line 10: found 3 numbers for the weights of layer 1, not 2"),
            ("4,inf", "-5,inf", "line 6: no number lies between"),
            ("2,4,10", "0,4,10", "line 8: an input's range is zero"),
            ("3,0,", "3,", "line 10: found 1 numbers for the weights of layer 1, not 2"),
            ("3,0,", "3,NaN,", "line 10: expected the weights of layer 1, but `NaN`"),
            ("3,0,", "3,1e999,", "line 10: the weights of layer 1 must be finite"),
            ("1.0,\n", "", "line 13: the file ends before a bias of layer 2"),
            ("1.0,\n", "1.", "line 14: the file ends in the middle"),
            ("1.0,\n", "1.0,\n2,\n", "line 15: data follows"),
        ] {
            let error = parse(TEXT.replace(from, to).as_bytes(), Normalisation::Apply).unwrap_err();
            assert!(error.to_string().starts_with(message), "{error}");
        }
    }
}
