"""Checks one file: its contracts, its models, the rules, ignore comments and cures."""
