"""Where tiles are computed: on this machine's threads, or on a Dask cluster."""

import ctypes
import os
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import threadpoolctl

from mapupdate.errors import InputError, ServiceError

_CONNECT_TIMEOUT_S = 10
_MOST_THREADS = 16


def map_ahead(
    executor: Executor, function: Callable[[Any], Any], tasks: Iterable[Any], ahead: int
) -> Iterator[Any]:
    """Results in order. Only a few tasks are under way at a time, so memory does not grow with their number."""
    running: deque[Future] = deque()
    try:
        for task in tasks:
            running.append(executor.submit(function, task))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


@dataclass(frozen=True)
class Workers:
    """Runs tasks on local threads, or on the cluster whose scheduler has the given address."""

    scheduler: str | None = None

    def map(self, function: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
        """The tasks' results, in order."""
        with self._cluster() if self.scheduler else _threads() as (executor, count):
            yield from map_ahead(executor, function, tasks, 3 * count)

    @contextmanager
    def _cluster(self) -> Iterator[tuple[Executor, int]]:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('--scheduler needs Dask. Install it with: pip install ".[cluster]"') from error
        try:
            client = Client(self.scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ServiceError(f"{self.scheduler}: no Dask scheduler answers. Check its address.") from error
        with client:
            yield client.get_executor(pure=False), max(2, sum(client.nthreads().values()))


@contextmanager
def _threads() -> Iterator[tuple[Executor, int]]:
    import torch

    # A whole window a core beats all cores on one window: nothing waits, and reading overlaps the network.
    cores = torch.get_num_threads()
    count = min(cores, os.cpu_count() or 1, _MOST_THREADS)
    _return_freed_memory()
    with ThreadPoolExecutor(count, initializer=_use_cores, initargs=(max(1, cores // count),)) as executor:
        yield executor, count
    _return_freed_memory()


def _return_freed_memory() -> None:
    """glibc keeps what each thread has freed, so every stage would add its image cache to the peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def _use_cores(count: int) -> None:
    import torch

    torch.get_num_threads()  # starts torch's own set-up of this thread, which would undo ours
    threadpoolctl.threadpool_limits(count, user_api="openmp")
