"""The dataflow graph: framework-neutral operations, and the size that each one gives."""
