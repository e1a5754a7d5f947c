import sys

from rflint.cli import main

if __name__ == "__main__":
    sys.exit(main())
