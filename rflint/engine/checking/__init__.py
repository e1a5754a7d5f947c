"""The check of one file or run: its analysis, the trials of its suggestions, and its result."""
