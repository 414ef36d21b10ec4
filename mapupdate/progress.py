"""How long jobs report what they are doing."""

from typing import Protocol


class Progress(Protocol):
    """Called with a stage's name, how many of its units are done out of how many, and a remark."""

    def __call__(self, stage: str, done: int, total: int, remark: str = "") -> None: ...


def silent(stage: str, done: int, total: int, remark: str = "") -> None:
    """Report nothing."""
