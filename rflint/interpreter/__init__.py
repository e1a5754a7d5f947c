"""Python's semantics on abstract values. It knows nothing of any framework."""
