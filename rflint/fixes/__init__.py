"""Suggestions, the edits that carry them out, and the check that an edit works."""
