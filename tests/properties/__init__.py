"""Seeded tests of what holds for any source."""
