"""Long work. It queues on one thread, apart from any page, so a visitor may leave at any time."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from mapupdate.errors import MapUpdateError
from mapupdate.progress import Progress

T = TypeVar("T")

_worker = ThreadPoolExecutor(1, thread_name_prefix="mapupdate-job")
_unfinished: list["Job"] = []


class Job(Generic[T]):
    """Queues `work`, which is given a `Progress`. Pages read how far it is."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.stage, self.share, self.seconds = "Starting", 0.0, 0.0
        self._stopped = False
        _unfinished.append(self)
        self.future = _worker.submit(self._run, work)

    def _run(self, work: Callable[[Progress], T]) -> T:
        self._started = time.perf_counter()
        try:
            self._report(self.stage, 0, 1)
            return work(self._report)
        except Exception as error:
            if not isinstance(error, MapUpdateError):
                logging.getLogger(__name__).exception("A job failed")
            raise
        finally:
            self.seconds = time.perf_counter() - self._started
            _unfinished.remove(self)

    def _report(self, stage: str, done: int, total: int, remark: str = "") -> None:
        if self._stopped:
            raise MapUpdateError("The run was stopped. What it had computed is in the cache.")
        self.stage, self.share = f"{stage} ({remark})" if remark else stage, min(done / max(total, 1), 1)
        self.seconds = time.perf_counter() - self._started

    @property
    def status(self) -> str:
        """Its stage, or its place in the queue."""
        queue = list(_unfinished)
        ahead = queue.index(self) if self in queue else 0
        return f"Waiting for {ahead} other run{'s' * (ahead > 1)}" if ahead else self.stage

    @property
    def succeeded(self) -> bool:
        """Whether its result is ready."""
        return self.future.done() and not self.future.exception()

    def stop(self) -> None:
        """End it at its next report of progress."""
        self._stopped = True


def stop_all() -> None:
    """Let the server exit without finishing the queue."""
    for job in list(_unfinished):
        job.stop()
