"""A model as an ONNX graph, in doubles."""
