"""One axis of a node: its length at a large input, and where it comes from. It knows no fields."""
