"""Libraries that parse a command line. `argparse` is in the standard library."""
