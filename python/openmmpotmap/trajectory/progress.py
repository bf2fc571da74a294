"""Progress on standard error."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 30


@contextlib.contextmanager
def show_progress(done: int, total: int, label: str, enabled: bool) -> Iterator[Callable[[], object]]:
    """Give a function to call after each frame. A terminal gets a bar; a job's log gets a line now and then."""
    if enabled and sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=label, initial=done, total=total, unit="frame", leave=False) as bar:
            yield bar.update
        return

    started = printed = time.monotonic()
    count = done

    def advance() -> None:
        nonlocal count, printed
        count += 1
        if enabled and (now := time.monotonic()) - printed >= _SECONDS_BETWEEN_LINES:
            printed = now
            left = datetime.timedelta(seconds=round((now - started) * (total - count) / (count - done)))
            print(f"{label}: {count} of {total} frames, {left} left", file=sys.stderr, flush=True)

    yield advance
