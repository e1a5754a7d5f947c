"""The libraries that load and prepare a run's data. Only shapes are followed."""
