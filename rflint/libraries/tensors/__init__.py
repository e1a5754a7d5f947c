"""Tensor operations that all frameworks have, whatever they call them."""
