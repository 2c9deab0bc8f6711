//! Counterexample search for neural networks.
