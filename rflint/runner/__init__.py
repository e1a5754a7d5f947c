"""Many files: their settings, the cache and the workers. Nothing heavy is imported until a file misses."""
