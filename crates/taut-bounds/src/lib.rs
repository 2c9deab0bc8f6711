//! Sound interval and symbolic bounds on neural networks.
