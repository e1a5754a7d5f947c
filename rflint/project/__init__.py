"""The user's project on disk: settings, files, imports and the cache. It knows nothing of tensors."""
