"""Receptive fields, coverage, alignment and causality over a graph. It knows no source and no framework."""
