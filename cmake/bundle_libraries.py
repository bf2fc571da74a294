"""Copy shared libraries into a folder, in a form that loads on any system that OpenMM's own wheels support.

usage: bundle_libraries.py FOLDER LIBRARY ...
"""

import re
import shutil
import sys
from pathlib import Path

# conda-forge's Highway needs a newer libgcc than Debian 12 or RHEL 9 has, and a process loads one library per name.
# So it gets a copy under a private name. The names are equally long, which keeps every offset in the files valid.
LIBGCC = "libgcc_s.so.1"
PRIVATE_LIBGCC = "libgcc_p.so.1"


def copy(source: Path, target: Path) -> None:
    target.write_bytes(source.read_bytes().replace(f"\0{LIBGCC}\0".encode(), f"\0{PRIVATE_LIBGCC}\0".encode()))


def bundle(library: Path, folder: Path) -> None:
    soname = re.match(r".*\.so\.\d+", library.name)
    if soname is None:  # A static library is already linked in.
        return
    libgcc = library.with_name(LIBGCC)
    if b"\0GCC_13.0.0\0" in library.read_bytes() and libgcc.exists():
        copy(library, folder / soname[0])
        copy(libgcc, folder / PRIVATE_LIBGCC)
    else:
        shutil.copyfile(library, folder / soname[0])


if __name__ == "__main__":
    destination = Path(sys.argv[1])
    shutil.rmtree(destination, ignore_errors=True)
    destination.mkdir()
    for name in sys.argv[2:]:
        bundle(Path(name).resolve(), destination)
