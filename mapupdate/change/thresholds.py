"""The settings that decide what counts as a change."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from mapupdate.errors import InputError
from mapupdate.files import StrPath, write_atomically

FORMAT_VERSION = 1

METHODS = ("cmp+filter", "cmp-only", "maid", "deeproadmapper", "unstruct-change")
DEFAULT_METHOD = METHODS[0]

KINDS = {"roads": "new_road", "removed": "removed_road", "buildings": "new_building"}
"""What can be looked for, and the `kind` of its candidates."""


@dataclass(frozen=True)
class Thresholds:
    """All between 0 and 1.

    A road is traced where its confidence reaches `new` (T_new) in the new image and stays under `old`
    (T_old) in the old one. A candidate of any kind is kept when its score reaches `filter` (T_filter).
    """

    new: float = 0.2
    old: float = 0.4
    filter: float = 0.4

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
                raise InputError(f"The threshold `{name}` is {value!r}. Give a number from 0 to 1.")

    @classmethod
    def default(cls, method: str = DEFAULT_METHOD) -> "Thresholds":
        """The tuned thresholds of a method."""
        if method not in METHODS:
            raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
        return _TUNED.get(method, cls())

    def to_json(self) -> str:
        """The text of a thresholds file."""
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"

    def save(self, path: StrPath) -> None:
        """Write a file that `mapupdate detect --thresholds` reads."""
        write_atomically(Path(path), self.to_json().encode())

    @classmethod
    def load(cls, path: StrPath) -> "Thresholds":
        """Read a thresholds file. A threshold that it leaves out takes its default."""
        try:
            values = dict(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{path}: not a thresholds file ({error}). Save one from the app.") from error
        if values.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{path}: was saved in a newer format. Upgrade mapupdate.")
        names = [field.name for field in fields(cls)]
        if unknown := sorted(values.keys() - set(names)):
            raise InputError(f"{path}: {', '.join(unknown)} is not a threshold. Use {', '.join(names)}.")
        try:
            return cls(**values)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


_TUNED = {
    "cmp-only": Thresholds(0.3, 0.55, 0.7),
    "maid": Thresholds(0.3, 0.4, 0.7),
    "deeproadmapper": Thresholds(0.4, 0.4, 0.7),
    "unstruct-change": Thresholds(0.4, 0.55, 0.65),
}
"""As `benchmarks/accuracy.py DATA thresholds` chooses them."""
