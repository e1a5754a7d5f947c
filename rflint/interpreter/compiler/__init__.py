"""Turns the compact tree into closures, once for each function that is called."""
