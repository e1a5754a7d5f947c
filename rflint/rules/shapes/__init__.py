"""RF3xx: sizes and arguments that do not fit."""
