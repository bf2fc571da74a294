"""`python -m openmmpotmap.testInstallation` runs the self-test, and exits with 1 if a check fails."""

import argparse
import sys


def main() -> int:
    argparse.ArgumentParser(
        prog="python -m openmmpotmap.testInstallation",
        description="Check that openmmpotmap computes correctly on every platform of this machine.",
    ).parse_args()
    try:
        from openmmpotmap.selftest import self_test
    except ImportError as error:
        print(f"openmmpotmap cannot load: {error}", file=sys.stderr)
        return 1
    return 0 if self_test() else 1


if __name__ == "__main__":
    sys.exit(main())
