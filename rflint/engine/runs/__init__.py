"""Runs: which ones a check needs, which of them count, and what they settle about other files."""
