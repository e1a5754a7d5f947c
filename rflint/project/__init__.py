"""The user's project on listings: settings, files, imports and the cache. It knows nothing of tensors."""
