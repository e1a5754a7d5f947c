"""Source bytes to a compact tree of plain data, and edits back to source."""
