//! Writing and checking certificates.

use std::io::{self, Write};

use taut_certificate::{Certificate, Header, Page, Writer};
use taut_check::Invalid;
use taut_core::{Deadline, Precision};
use taut_sip::Sip;

use super::compose::Composition;
use super::{Problem, ProblemError, hash};
use crate::error::{cases_of, graph_for};
use crate::{Arithmetic, Options, Report};

/// A verdict, and what became of its certificate.
#[derive(Debug)]
pub struct Proved {
    /// The verdict. Unless it is `unsat`, the bytes that were written prove nothing.
    pub report: Report,
    /// Whether all bytes were written.
    pub written: io::Result<()>,
}

/// What a valid certificate has shown: that the property holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checked {
    /// The runs that it covers.
    pub arithmetic: Arithmetic,
    /// The nodes of its tree.
    pub nodes: usize,
}

/// Why a certificate or a witness is not valid for a query.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// The certificate has the hash of something else.
    #[error("the certificate was made for another {0}")]
    Foreign(&'static str),
    /// It proves less than was asked.
    #[error("the certificate is for {found} arithmetic, and not for {wanted}")]
    Weaker {
        /// What it covers.
        found: Arithmetic,
        /// What it had to.
        wanted: Arithmetic,
    },
    /// It is no proof.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The witness has too few or too many values.
    #[error("the witness has {found} {what}, but the query has {wanted}")]
    Count {
        /// `inputs` or `outputs`.
        what: &'static str,
        /// Its number.
        found: usize,
        /// The query's.
        wanted: usize,
    },
    /// Its input and the model's output there do not satisfy the query.
    #[error(
        "rounded to the model's floats, the witness is outside the query's region or the model is safe there"
    )]
    Spurious,
    /// It misstates an output.
    #[error("the witness has {name} = {stored}, but the model gives {actual}")]
    Output {
        /// The output, as the query spells it.
        name: String,
        /// Its value in the witness.
        stored: f64,
        /// Its value in a run.
        actual: f64,
    },
}

impl Problem {
    /// Decides the query with the native search, and streams a certificate to `sink`. A network that
    /// is not piecewise linear is refused at once. Neurons are folded and shared, but never merged.
    ///
    /// ```
    /// use taut::io::Normalisation;
    /// use taut::{Deadline, ModelSource, Options, QuerySource, Sources};
    /// # std::env::set_current_dir("../..")?;
    ///
    /// let query = QuerySource::File("specs/brakes-within-20m.vnnlib".into());
    /// let model = ModelSource::File("specs/cruise.nnet".into(), Normalisation::Skip);
    /// let problem = Sources::new(query, model).read()?;
    /// let mut certificate = Vec::new();
    /// problem.prove(&Options::default(), &mut certificate)?.written?;
    /// assert!(problem.check(&certificate, None, &Deadline::default())?.is_ok());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn prove(
        &self,
        options: &Options,
        sink: impl Write + Send,
    ) -> Result<Proved, ProblemError> {
        let arithmetic = self.arithmetic(options);
        let problem = self.computed_in(arithmetic)?;
        let composition = Composition::new(&problem, arithmetic.into())?;
        taut_check::supports(
            &graph_for(&composition.graph, &composition.property),
            arithmetic.floats(),
        )?;
        let writer = Writer::new(sink, &self.header(arithmetic));
        let report = self.verify_recording(&Sip, options, Page::root(&writer))?;
        Ok(Proved { report, written: writer.finish() })
    }

    /// Checks a certificate, on the threads of the current rayon pool. It must cover `arithmetic`,
    /// or without one the type that the query declares.
    pub fn check(
        &self,
        certificate: &[u8],
        arithmetic: Option<Arithmetic>,
        deadline: &Deadline,
    ) -> Result<Result<Checked, Rejection>, ProblemError> {
        let wanted = self.arithmetic(&Options { arithmetic, ..Options::default() });
        let (certificate, found) = match self.open(certificate, wanted) {
            Ok(opened) => opened,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let problem = self.computed_in(found)?;
        let composition = Composition::new(&problem, found.into())?;
        let (graph, cases) = cases_of(&composition.graph, &composition.property)?;
        Ok(match taut_check::check(&graph, &cases, &certificate, found.floats(), deadline) {
            Ok(nodes) => Ok(Checked { arithmetic: found, nodes }),
            Err(invalid) => Err(invalid.into()),
        })
    }

    /// The certificate in `bytes` and its arithmetic, if it is about this problem in `wanted`.
    fn open<'a>(
        &self,
        bytes: &'a [u8],
        wanted: Arithmetic,
    ) -> Result<(Certificate<'a>, Arithmetic), Rejection> {
        let certificate = Certificate::parse(bytes).map_err(Invalid::from)?;
        let (header, own) = (certificate.header, self.header(wanted));
        let all = [Arithmetic::Real, Arithmetic::Float32, Arithmetic::Float64];
        let found = all.into_iter().find(|it| float_bits(*it) == header.float_bits);
        match found.ok_or(Invalid::Rule("names an unknown float type"))? {
            _ if header.query != own.query => Err(Rejection::Foreign("query")),
            _ if header.models != own.models => Err(Rejection::Foreign("model")),
            found if wanted == found || wanted == Arithmetic::Real => Ok((certificate, found)),
            found => Err(Rejection::Weaker { found, wanted }),
        }
    }

    fn header(&self, arithmetic: Arithmetic) -> Header {
        let (query, models) =
            rayon::join(|| hash::of_query(&self.specification), || hash::of_models(&self.models));
        Header { query, models, float_bits: float_bits(arithmetic) }
    }
}

fn float_bits(arithmetic: Arithmetic) -> u8 {
    match arithmetic.floats() {
        None => 0,
        Some(Precision::Single) => 32,
        Some(Precision::Double) => 64,
    }
}
