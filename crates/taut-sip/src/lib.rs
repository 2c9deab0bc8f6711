//! Branch and bound over symbolic interval propagation.
