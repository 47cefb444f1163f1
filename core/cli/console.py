"""Results go to standard output; progress and warnings, to standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from core.files import printable
from core.progress import Progress

_LOG_SECONDS = 5


def plain(text: object) -> str:
    """With control characters spelt out, so that a file's name cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda mark: ascii(mark[0])[1:-1], printable(str(text)))


def say(text: str) -> None:
    print(plain(text))


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr)


def print_table(rows: Iterable[Iterable[object]]) -> None:
    """Columns as wide as they need to be: nothing is cut off or wrapped."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else plain(value)


@contextmanager
def progress_bars(bars: bool = True) -> Iterator[Progress]:
    """Bars on a terminal; elsewhere, a line every few seconds."""
    if not (bars and sys.stderr.isatty()):
        yield log_progress()
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), redirect_stdout=False
    ) as shown:
        tasks: dict[str, progress.TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = shown.add_task(stage)
            shown.update(tasks[stage], completed=done, total=total or None)

        yield report


def log_progress() -> Progress:
    last: dict[str, tuple[float, int]] = {}

    def report(stage: str, done: int, total: int) -> None:
        when, reported = last.get(stage, (-_LOG_SECONDS, -1))
        if total and done != reported and (done == total or time.monotonic() - when > _LOG_SECONDS):
            last[stage] = time.monotonic(), done
            warn(f"{stage}: {done:,} of {total:,}")

    return report
