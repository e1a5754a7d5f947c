"""Drives the stages: one file, many files, the cache, workers. Nothing heavy is imported on a cache hit."""
