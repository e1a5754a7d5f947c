"""Parses source text and notebooks into a compact tree of plain data."""
