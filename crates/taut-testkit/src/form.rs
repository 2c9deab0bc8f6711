//! Exact affine functions.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Zero};
use taut_core::{Affine, Atom};

/// An affine function of some unknowns. One denominator serves all coefficients, which spares
/// nearly all of the greatest common divisors that fractions would take.
#[derive(Clone, Debug)]
pub struct Form {
    /// A coefficient per unknown, and then the constant.
    numerators: Vec<BigInt>,
    /// Positive.
    denominator: BigInt,
}

/// The exact value of a finite float.
pub fn exact(value: f64) -> BigRational {
    BigRational::from_float(value).expect("the value is finite")
}

impl Form {
    pub fn constant(unknowns: usize, value: BigRational) -> Self {
        let (numerator, denominator) = value.into_raw();
        let mut numerators = vec![BigInt::ZERO; unknowns];
        numerators.push(numerator);
        Self { numerators, denominator }
    }

    pub fn unknown(unknowns: usize, index: usize) -> Self {
        let mut form = Self::constant(unknowns, BigRational::zero());
        form.numerators[index] = BigInt::one();
        form
    }

    /// Element `row` of an affine node, without its interval bias.
    pub fn element(unknowns: usize, affine: &Affine, row: usize, read: &[&Self]) -> Self {
        let entries = affine.matrix.row(row).entries().filter(|entry| entry.1 != 0.0);
        entries.fold(Self::constant(unknowns, exact(affine.bias[row])), |sum, (column, weight)| {
            sum.plus(&read[column].times(&exact(weight)))
        })
    }

    /// The bound of `atom` less its left side.
    pub fn slack(unknowns: usize, atom: &Atom, inputs: &[Self], outputs: &[Self]) -> Self {
        let bound = Self::constant(unknowns, atom.bound.rational());
        atom.terms.iter().fold(bound, |slack, (variable, coefficient)| {
            slack.plus(&variable.pick(inputs, outputs).times(&-coefficient.rational()))
        })
    }

    /// The coefficients and the constant, all times one positive number.
    pub fn numerators(&self) -> (&[BigInt], &BigInt) {
        let (constant, coefficients) = self.numerators.split_last().expect("there is a constant");
        (coefficients, constant)
    }

    /// The number by which [`Form::numerators`] are too large.
    pub fn scale(&self) -> &BigInt {
        &self.denominator
    }

    /// The value where all unknowns are zero.
    pub fn at_origin(&self) -> BigRational {
        BigRational::new(self.numerators().1.clone(), self.denominator.clone())
    }

    pub fn negated(&self) -> Self {
        self.times(&-BigRational::one())
    }

    pub fn times(&self, factor: &BigRational) -> Self {
        Self {
            numerators: self.numerators.iter().map(|entry| entry * factor.numer()).collect(),
            denominator: &self.denominator * factor.denom(),
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let ratio = BigRational::new(self.denominator.clone(), other.denominator.clone());
        let pairs = self.numerators.iter().zip(&other.numerators);
        Self {
            numerators: pairs.map(|(a, b)| a * ratio.denom() + b * ratio.numer()).collect(),
            denominator: &self.denominator * ratio.denom(),
        }
    }
}
