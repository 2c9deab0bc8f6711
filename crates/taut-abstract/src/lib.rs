//! Reduction of a network by abstraction, and its refinement.
