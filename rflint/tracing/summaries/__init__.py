"""Summaries: a call that changes nothing outside what it makes is run once, and copied from then on.

`keys` tells when two calls are the same, `templates` copies what one made, and `table` ties them together.
"""
