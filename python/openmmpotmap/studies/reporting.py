"""What the reports share: values with errors, their wording, the verdict, and the folder."""

import dataclasses
import errno
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap import _build
from openmmpotmap._files import atomic_write, check_writable
from openmmpotmap._types import Array, PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.pictures.page import Page, Verdict, render
from openmmpotmap.units import ANGSTROMS_PER_NM

PAGE = "report.html"
SOFTWARE = f"openmm-potmap {_build.VERSION}"
BANDS = "two standard errors each way"


def prepare_folder(folder: PathLike) -> Path:
    """Create the folder, and raise OSError now if a report could not be written in it."""
    if Path(folder).is_file():
        raise NotADirectoryError(errno.ENOTDIR, "is a file, and the report needs a folder", os.fspath(folder))
    Path(folder).mkdir(parents=True, exist_ok=True)
    check_writable(Path(folder, PAGE))
    return Path(folder)


def write_files(folder: Path, page: Page, files: Mapping[str, bytes], doubts: Sequence[str] = ()) -> Page:
    """The page comes last, so that it never describes files that are not there. `doubts` are the study's warnings."""
    page = dataclasses.replace(page, path=str(folder / PAGE), warnings=[*page.warnings, *doubts])
    for name, contents in {**files, PAGE: render(page).encode("utf-8", "replace")}.items():
        with atomic_write(folder / name) as file:
            file.write(contents)
    for doubt in doubts:
        warnings.warn(doubt, PotentialMapWarning, stacklevel=5)
    return page


def mean_and_error(result: Any, function: Callable[[Any], Array]) -> tuple[Array, Array]:
    """`function(result)` and its standard error, which is NaN if there are too few blocks."""
    values = np.asarray(function(result), dtype=np.float64)
    return values, np.asarray(result.error_of(function)) if _has_errors(result) else np.full_like(values, np.nan)


def convergence_of(result: Any, subject: str, target_error: float, **arguments: Any) -> Any:
    """A map's `convergence`, which calls what it judges `subject`; None if there are too few block means."""
    if not _has_errors(result):
        return None
    return dataclasses.replace(result.convergence(target_error, **arguments), subject=subject)


def _has_errors(result: Any) -> bool:
    return isinstance(result.blocks, BlockMeans) and result.blocks.num_blocks >= 2


def found_in(result: Any, notes: Mapping[str, Any]) -> dict[str, str]:
    """What the study found in the system, and what was done to the map since it was sampled."""
    return dict(notes["found"]) | ({"Changed after sampling": "; ".join(result.history)} if result.history else {})


def signed(value: float, decimals: int) -> str:
    return f"{value:{'+' if round(value, decimals) else ''}z.{decimals}f}".replace("-", "−")


def with_error(value: float, error: float, unit: str = "", decimals: int = 2) -> str:
    """Such as "−0.53 ± 0.01 V". Without an error there are `decimals` places; with one, enough to show it."""
    if not error > 0:
        return f"{signed(value, decimals)} {unit}".rstrip()
    decimals = min(max(math.ceil(-math.log10(error / 3)), 0), decimals + 2)
    return f"{signed(value, decimals)} ± {error:.{decimals}f} {unit}".rstrip()


def as_numbers(texts: Iterable[str]) -> list[int | str]:
    """Residues' numbers for a table, where the text "-1" would be marked as no formula."""
    return [int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text for text in texts]


def angstroms(length: float) -> str:
    return f"{length * ANGSTROMS_PER_NM:.3g} Å"


def count_samples(result: Any) -> str:
    if result.num_samples == 1:
        return "one structure"
    effective = result.effective_samples
    weighted = f" (weighted; {effective:,.0f} effective)" if effective < result.num_samples - 0.5 else ""
    return f"{result.num_samples:,} samples{weighted}"


def describe_errors(convergence: Any) -> str:
    """The methods' sentence on errors."""
    if convergence is None:
        return "No statistical error could be estimated."
    return f"Standard errors are jackknife estimates over {convergence.num_blocks} blocks of successive samples."


def judge(convergence: Any, num_samples: int) -> Verdict:
    if convergence is not None:
        headline = "Not converged." if convergence.needs_more_sampling else "Converged."
        caveat = "" if convergence.needs_more_sampling else " No test can see a motion slower than the whole run."
        # The first line counts only the samples of whole blocks, which would contradict the rest of the page.
        reason = " ".join(str(convergence).splitlines()[1:]).replace("Converged: the", "The")
        return Verdict(not convergence.needs_more_sampling, headline, reason + caveat)
    if num_samples == 1:
        return Verdict(False, "One structure, so no errors.", "A trajectory would show how much the values vary.")
    return Verdict(False, "Convergence is unknown.", "Errors need automatic blocks, and at least two of them.")
