//! The largest radius at which a sample can be certified.

use super::Robustness;

/// The first radius tried, as a share of the limit. Small radii are the quick ones.
const FIRST: f64 = 1.0 / 128.0;
/// The search ends when the two ends are within this share of each other.
const TOLERANCE: f64 = 0.02;
const MOST_QUERIES: usize = 24;

/// The two sides of a sample's distance to another class.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Radius {
    /// The largest radius proved, or zero.
    pub certified: f64,
    /// The smallest radius with a counterexample, if one was found.
    pub broken: Option<f64>,
}

/// Doubles the radius up to `limit` while `decide` proves it, and then bisects.
pub fn largest_radius<E>(
    limit: f64,
    mut decide: impl FnMut(f64) -> Result<Robustness, E>,
) -> Result<Radius, E> {
    let (mut radius, mut unproved, mut epsilon) = (Radius::default(), None, limit * FIRST);
    for _ in 0..MOST_QUERIES {
        match decide(epsilon)? {
            Robustness::Robust => radius.certified = epsilon,
            Robustness::NotRobust => (radius.broken, unproved) = (Some(epsilon), Some(epsilon)),
            Robustness::TimedOut | Robustness::Unknown => unproved = Some(epsilon),
        }
        epsilon = match unproved {
            None if epsilon < limit => 2.0 * epsilon,
            Some(upper) if radius.certified < (1.0 - TOLERANCE) * upper => {
                radius.certified.midpoint(upper)
            }
            _ => break,
        };
    }
    Ok(radius)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_neither_certifies_nor_breaks() {
        let search = |proved: f64, broken: f64| {
            let decide = |epsilon| match epsilon {
                _ if epsilon <= proved => Ok::<_, ()>(Robustness::Robust),
                _ if epsilon >= broken => Ok(Robustness::NotRobust),
                _ => Ok(Robustness::TimedOut),
            };
            largest_radius(1.0, decide).unwrap()
        };
        let found = search(0.03, 0.05);
        assert!((0.029..=0.03).contains(&found.certified) && found.broken.is_none());
        assert!((0.003..0.0031).contains(&search(0.003, 0.003).broken.unwrap()));
        assert_eq!(search(2.0, 3.0), Radius { certified: 1.0, broken: None });
    }
}
