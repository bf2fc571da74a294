"""Create a conda environment with py-rattler, for machines that have no conda client.

usage: create_environment.py ENVIRONMENT.yml PREFIX
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(description: Path, prefix: Path) -> None:
    environment = yaml.safe_load(description.read_text())
    channels = [channel for channel in environment["channels"] if channel != "nodefaults"]
    packages = await rattler.solve(
        channels, environment["dependencies"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
