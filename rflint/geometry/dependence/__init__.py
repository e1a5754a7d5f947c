"""What each output element reads at a concrete length, for the models that periodic fields cannot decide."""
