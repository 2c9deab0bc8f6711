//! The exact SMT backend of taut.
