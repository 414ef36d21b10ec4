"""What one visitor has chosen. It carries across pages, and the URL restores it."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import streamlit as st

from mapupdate.change.thresholds import Thresholds
from mapupdate.errors import InputError
from mapupdate.pipeline.result import Result
from mapupdate.ui.area import Area
from mapupdate.ui.catalogue import TOWN, can_open, folder_links, shared_area

T = TypeVar("T")


@dataclass
class Visit:
    """Kept in Streamlit's session state."""

    area: Area
    thresholds: Thresholds = field(default_factory=Thresholds.default)
    verdict_steps: list[int] = field(default_factory=list)
    """The visitor's own verdicts, which are the only ones that they can undo."""
    recent_results: deque[Result] = field(default_factory=lambda: deque(maxlen=3))
    _memos: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def open(self, area: Area) -> None:
        """Go to another area. A finished result brings its own thresholds."""
        self.area, self.verdict_steps, self._memos = area, [], {}
        self.recent_results.clear()
        if area.finished:
            self.thresholds = area.finished.thresholds

    def memo(self, name: str, inputs: object, make: Callable[[], T]) -> T:
        """What `make` gave, for as long as the area and the inputs stay the same."""
        if name not in self._memos or self._memos[name][0] != inputs:
            self._memos[name] = inputs, make()
        return self._memos[name][1]

    def write_url(self) -> None:
        """Put the area and the thresholds into the address bar."""
        values = {f"t_{name}": f"{value:g}" for name, value in asdict(self.thresholds).items()}
        values = ({"area": self.area.link} if self.area.link else {}) | values
        if st.query_params.to_dict() != values:
            st.query_params.from_dict(values)


def first_link() -> str:
    """The area that the app opens on."""
    return next(iter(folder_links()), TOWN)


def _from_url() -> Visit:
    visit, link = Visit(shared_area(TOWN)), st.query_params.get("area", first_link())
    st.session_state["visit"] = visit  # so that a scene which fails to open leaves the town
    if can_open(link):
        visit.open(shared_area(link))
    else:
        st.toast("The link's area is not on this computer. Open it on the Area page.")
    with suppress(ValueError, InputError):
        stated = asdict(visit.thresholds).items()
        values = {name: round(float(st.query_params.get(f"t_{name}", value)), 2) for name, value in stated}
        visit.thresholds = Thresholds(**values)
    return visit


def current_visit() -> Visit:
    """The visit of the session that is running."""
    return st.session_state.get("visit") or _from_url()
