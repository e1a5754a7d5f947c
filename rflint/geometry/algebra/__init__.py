"""Sets of positions, and how windows and reshapes compose them. It knows no graph."""
