"""Configuration as people write it: a file for each format or library."""
