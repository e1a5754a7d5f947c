"""RF4xx: declared fields and causality."""
