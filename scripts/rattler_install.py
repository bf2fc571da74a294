"""Install packages from conda-forge with py-rattler, which needs no conda client."""

import argparse
import asyncio
import os
import sys
from fnmatch import fnmatch
from pathlib import Path

import rattler


async def install(prefix: Path, specifications: list[str], patterns: list[str]) -> None:
    packages = await rattler.solve(["conda-forge"], specifications, virtual_packages=rattler.VirtualPackage.detect())
    chosen = [package for package in packages if any(fnmatch(package.name.normalized, name) for name in patterns)]
    await rattler.install(chosen, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("packages", nargs="+", help="such as python=3.12")
    parser.add_argument("--only", nargs="+", default=["*"], help="of the solution, install only these names")
    arguments = parser.parse_args()
    status = 0
    try:
        asyncio.run(install(arguments.prefix, arguments.packages, arguments.only))
    except Exception as error:  # Each step of rattler has a class of its own.
        print(f"cannot install from conda-forge: {type(error).__name__}: {error}", file=sys.stderr)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    # rattler's threads outlive its work, and crash the process if they call into Python while it shuts down.
    os._exit(status)
