"""Times rflint beside its peers. Each module with a `measure` is a part, and prints a table."""
