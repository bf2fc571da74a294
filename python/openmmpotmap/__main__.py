"""``python -m openmmpotmap`` is the ``potmap`` command."""

import sys

from openmmpotmap.cli import main

if __name__ == "__main__":
    sys.exit(main())
