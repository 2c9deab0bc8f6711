//! The walk from a query to piecewise-linear constraints.
