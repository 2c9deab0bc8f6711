//! Cutting one query into parts of about equal work, whose union is exactly the query.
//!
//! The heaviest piece is halved until there are several for each part, and short searches weigh
//! them. The pieces are then dealt out, so that errors in their weights tend to cancel.

mod probe;
#[cfg(test)]
mod tests;
mod text;

use std::sync::Arc;
use std::time::{Duration, Instant};

use taut_io::{PropertyError, Role, parse_specification};

use self::probe::{Measure, Prober};
use self::text::{Piece, Text};
use crate::{Problem, ProblemError};

/// The most pieces that are made for each part.
const PIECES_PER_PART: usize = 4;

/// Why a query could not be cut.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SplitError {
    /// The text is not that of the problem.
    #[error("the text differs from the query that was read")]
    OtherText,
    /// The text, or that of a part, cannot be read.
    #[error(transparent)]
    Text(#[from] PropertyError),
    /// The query cannot be verified.
    #[error(transparent)]
    Problem(#[from] ProblemError),
}

/// One of the queries that [`split`] makes.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its VNN-LIB text, with the declarations of the whole query.
    pub text: String,
    /// Its estimated share of the work.
    pub share: f64,
}

/// Cuts `problem`, whose query has the VNN-LIB `text`, into at most `parts` queries, heaviest first.
///
/// An input violates the query just if it violates a part. There are fewer parts where more would
/// only repeat work. About eight searches are run for each part, each for `probe` or for as long as
/// the first bounds take.
///
/// ```
/// use std::time::Duration;
/// use taut::io::Normalisation;
/// use taut::{ModelSource, QuerySource, Sources};
/// # std::env::set_current_dir("../..")?;
///
/// let text = std::fs::read_to_string("specs/brakes-within-20m.vnnlib")?;
/// let model = ModelSource::File("specs/cruise.nnet".into(), Normalisation::Skip);
/// let problem = Sources::new(QuerySource::Text(text.clone()), model).read()?;
/// let parts = taut::split(&problem, &text, 4, Duration::from_millis(20))?;
/// assert!((1..=4).contains(&parts.len()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn split(
    problem: &Problem,
    text: &str,
    parts: usize,
    probe: Duration,
) -> Result<Vec<Part>, SplitError> {
    let text = Text::new(text, |word| names_an_input(problem, word));
    // This also shows that the options were found where the reader finds them.
    if parse_specification(&text.of(&[text.whole()]))?.property != problem.specification().property
    {
        return Err(SplitError::OtherText);
    }
    let prober = Prober { text: &text, models: Arc::new(problem.models().to_vec()) };
    let leaves = subdivide(&prober, parts.max(1), probe)?;
    let part = |(pieces, share): (Vec<Piece>, f64)| Part { text: text.of(&pieces), share };
    Ok(deal(leaves, parts.max(1)).into_iter().map(part).collect())
}

struct Leaf {
    piece: Piece,
    measure: Measure,
    /// Whether bisection may still pay. Where it has failed, it is not tried on the halves.
    bisects: bool,
}

/// Pieces whose union is the whole query.
fn subdivide(prober: &Prober, parts: usize, probe: Duration) -> Result<Vec<Leaf>, SplitError> {
    let (whole, start) = (prober.text.whole(), Instant::now());
    prober.measure(&whole, Duration::ZERO)?;
    // Every part repeats the first bounds, so a piece is hard only if its search takes longer.
    let limit = probe.max(start.elapsed());
    let leaf = |piece, bisects| {
        Ok::<_, SplitError>(Leaf { measure: prober.measure(&piece, limit)?, piece, bisects })
    };
    let has_boxes = |it: &Leaf| prober.text.has_boxes() && it.piece.options.len() > 1;
    // On a deep network, options with one box share the tightening of the neurons' ranges, which
    // may be nearly all of the work. On a shallow one each has a search of its own.
    let has_searches = |it: &Leaf| it.piece.options.len() > 1 && !it.measure.is_deep;
    let divides = |it: &Leaf| {
        has_boxes(it) || (it.measure.searched > 0.0 && (it.bisects || has_searches(it)))
    };
    let mut leaves = vec![leaf(whole, true)?];
    while parts > 1 && leaves.len() < parts.saturating_mul(PIECES_PER_PART) {
        let weights = weights(&leaves);
        let open = (0..leaves.len()).filter(|&at| divides(&leaves[at]));
        let Some(at) = open.max_by(|&a, &b| weights[a].total_cmp(&weights[b])) else { break };
        let heaviest = &mut leaves[at];
        // Options that share a box also share their search, so inputs are cut before them.
        let halves = match heaviest.bisects && !has_boxes(heaviest) {
            true => prober.bisect(&heaviest.piece, heaviest.measure.gap)?,
            false => Some(heaviest.piece.halved()),
        };
        heaviest.bisects &= halves.is_some();
        if let Some([first, second]) = halves {
            let halves = [leaf(first, heaviest.bisects)?, leaf(second, heaviest.bisects)?];
            leaves.splice(at..=at, halves);
        }
    }
    Ok(leaves)
}

/// The estimated work of each leaf, in domains.
///
/// A search that was not finished is taken to need as much again, and more with a wider gap.
fn weights(leaves: &[Leaf]) -> Vec<f64> {
    let hard = || leaves.iter().map(|leaf| leaf.measure).filter(|it| it.unfinished > 0.0);
    let least_gap = hard().map(|it| it.gap).fold(f64::INFINITY, f64::min);
    let unit = hard().map(|it| it.domains).sum::<f64>() / hard().map(|it| it.searched).sum::<f64>();
    let weight = |Leaf { measure, .. }: &Leaf| match measure.unfinished > 0.0 {
        true => {
            let excess = (measure.gap / least_gap).max(1.0);
            measure.domains + measure.unfinished * unit * excess
        }
        false => measure.domains.max(1.0),
    };
    leaves.iter().map(weight).collect()
}

/// The pieces and the share of each part. Each piece in turn, heaviest first, joins the lightest.
fn deal(leaves: Vec<Leaf>, most: usize) -> Vec<(Vec<Piece>, f64)> {
    let weights = weights(&leaves);
    let (total, heaviest) =
        (weights.iter().sum::<f64>(), weights.iter().copied().fold(1.0, f64::max));
    // No part ends before the heaviest piece does, so light ones need no parts of their own.
    let hard = leaves.iter().filter(|leaf| leaf.measure.unfinished > 0.0).count();
    let count = ((total / heaviest).round() as usize).max(hard).clamp(1, most);
    let mut weighed = Vec::from_iter(leaves.into_iter().zip(weights));
    weighed.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut parts = vec![(Vec::new(), 0.0_f64); count];
    for (leaf, weight) in weighed {
        let lightest =
            parts.iter_mut().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a part");
        lightest.0.push(leaf.piece);
        lightest.1 += weight / total;
    }
    parts.retain(|part| !part.0.is_empty());
    parts.iter_mut().for_each(|part| part.0.sort_by_key(|piece| piece.options.start));
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    parts
}

fn names_an_input(problem: &Problem, word: &str) -> bool {
    let networks = &problem.specification().networks;
    let mut tensors = networks.iter().flat_map(|network| &network.tensors);
    (networks.is_empty() && word.starts_with(['X', 'x']))
        || tensors.any(|it| it.role == Role::Input && word.split('[').next() == Some(&it.name))
}
