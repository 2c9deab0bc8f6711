//! Seeded random queries and an exact oracle, for the tests of taut.
