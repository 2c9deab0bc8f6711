//! A fast, sound neural-network verifier.
