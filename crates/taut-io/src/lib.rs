//! Readers and writers for ONNX, NNet and VNN-LIB.
