"""The pass that gives each tensor its field along one input axis. `forward` has the table of steps."""
