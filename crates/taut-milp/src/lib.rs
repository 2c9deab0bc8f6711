//! The mixed-integer backend of taut.
