"""The pass that gives each tensor its field along one input axis. It starts in `forward`."""
