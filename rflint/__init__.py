"""A linter for the geometry of PyTorch and Keras models."""

__version__ = "0.1.0"
