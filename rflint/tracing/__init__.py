"""Tensors, and the builder that records what a program does to them as a graph."""
