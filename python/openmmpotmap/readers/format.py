"""What the module of a program says about each of its formats."""

from collections.abc import Callable
from dataclasses import dataclass

from openmmpotmap._files import check_readable, open_bytes
from openmmpotmap._libraries import attempt
from openmmpotmap.molecules.preparation.deposit import Deposit
from openmmpotmap.readers.frames import FrameFile
from openmmpotmap.readers.structure import Structure


@dataclass(frozen=True)
class Format:
    """Programs share extensions such as .crd, .rst and .top, so a file's first bytes have a say too.

    Attributes:
        extensions: In lower case, with spaces between. They are also what `format` and `structure_format` take.
        read_structure: None if it holds only coordinates.
        open_frames: None if it is only a topology. The structure tells what the format lacks, such as the atoms' count.
        fits: A pattern for the start that confirms the extension. Such a format comes before one that has none.
        signature: A pattern for the start that proves the format, whatever the file is called.
        may_be_piped: Whether the extension alone decides, since the file can be read only once.
        read_deposit: For a format without charges, whose structures can be completed.
        has_names: False if its atoms have none by which a selection could find them in an alignment's reference.
        refusal: Why it cannot be read at all, and the way out.
    """

    extensions: str
    read_structure: Callable[[str], Structure] | None = None
    open_frames: Callable[[str, Structure], FrameFile] | None = None
    fits: bytes | None = None
    signature: bytes | None = None
    may_be_piped: bool = False
    read_deposit: Callable[[str], Deposit] | None = None
    has_names: bool = True
    refusal: str = ""


def read_head(path: str) -> bytes:
    check_readable(path)
    with open_bytes(path) as file:
        return attempt(path, "decompress it", lambda: file.read(4096))
