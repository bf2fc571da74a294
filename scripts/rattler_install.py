"""Install the packages of a conda environment with py-rattler, which needs no conda client."""

import argparse
import asyncio
import sys
from fnmatch import fnmatch
from pathlib import Path

import rattler
import yaml  # type: ignore[import-untyped]


async def install(description: Path, prefix: Path, patterns: list[str]) -> None:
    environment = yaml.safe_load(description.read_text())
    channels = [channel for channel in environment["channels"] if channel != "nodefaults"]
    packages = await rattler.solve(
        channels, environment["dependencies"], virtual_packages=rattler.VirtualPackage.detect()
    )
    chosen = [package for package in packages if any(fnmatch(package.name.normalized, name) for name in patterns)]
    await rattler.install(chosen, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path, help="such as environment.yml")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="install only the packages with these names")
    arguments = parser.parse_args()
    asyncio.run(install(arguments.description, arguments.prefix, arguments.patterns))
