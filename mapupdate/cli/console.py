"""Progress and messages in a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mapupdate.progress import Progress

_LOG_EVERY_S = 30


def complain(message: object) -> None:
    """Tell the user what went wrong."""
    print(f"Error: {message}", file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar with the time left for each stage, or a line now and then if the output goes to a file."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = [
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[remark]}", markup=False),
    ]
    tasks: dict[str, bars.TaskID] = {}
    logged_at = time.monotonic()
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def report(stage: str, done: int, total: int, remark: str = "") -> None:
            nonlocal logged_at
            if stage not in tasks:
                tasks[stage] = display.add_task(stage, total=total, completed=done, remark=remark)
            display.update(tasks[stage], completed=done, total=total, remark=remark)
            if not console.is_terminal and time.monotonic() - logged_at > _LOG_EVERY_S:
                logged_at, left_s = time.monotonic(), display.tasks[tasks[stage]].time_remaining
                left = "" if left_s is None else f", {left_s:.0f} s left"
                print(f"{stage}: {done}/{total}{left} {remark}".rstrip(), file=sys.stderr)

        yield report
