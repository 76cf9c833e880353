"""`python -m cutpoints` runs the command line."""

import sys

from cutpoints.cli import main

if __name__ == "__main__":
    sys.exit(main())
