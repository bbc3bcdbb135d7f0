"""Transformers as ONNX graphs: how they are written, and how they run."""
