"""Networks as torch modules and ONNX files, and the check that a lower precision keeps their accuracy."""
