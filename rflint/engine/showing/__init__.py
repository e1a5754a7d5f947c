"""What `show` and `diff` report of models."""
