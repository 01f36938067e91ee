"""Sharing independent jobs among threads. Kernels release the GIL, so they run side by side."""

import ctypes
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_current_core = ctypes.PyDLL(None).sched_getcpu


def training_threads() -> int:
    """One for each core that this process may use, up to eight."""
    return min(len(os.sched_getaffinity(0)), 8)


class Workers:
    """The calling thread and `threads - 1` others."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._thread_ids: list[int] = []
        self._avoided: tuple[int, int] | None = None
        ids = self._thread_ids
        self._pool = ThreadPoolExecutor(
            max(threads - 1, 1), "wiry", lambda: ids.append(threading.get_native_id())
        )

    def map(self, work: Callable[[Task, int], Result], jobs: Sequence[Task]) -> list[Result]:
        """Return `work(job, thread number)` for each job, in order. Put long jobs first."""
        results: dict[int, Result] = {}
        waiting = iter(range(len(jobs)))

        def take_jobs(thread: int) -> None:
            try:
                for number in waiting:
                    results[number] = work(jobs[number], thread)
            finally:
                for _ in waiting:  # after an error or Ctrl-C, leave the others nothing to start
                    pass

        self._keep_others_off_this_core()
        others = [self._pool.submit(take_jobs, n) for n in range(1, min(self.threads, len(jobs)))]
        try:
            take_jobs(0)
        finally:
            if others:
                wait(others)
        for other in others:
            other.result()
        return [results[number] for number in range(len(jobs))]

    def _keep_others_off_this_core(self) -> None:
        """Linux, above all in a virtual machine, tends to wake a thread on the waker's own core,
        and a frame is over before it moves either of them."""
        now = _current_core(), len(self._thread_ids)
        if self._thread_ids and now != self._avoided:
            self._avoided, allowed = now, os.sched_getaffinity(0)
            for thread_id in self._thread_ids:
                os.sched_setaffinity(thread_id, allowed - {now[0]} or allowed)

    def close(self) -> None:
        self._pool.shutdown()
        self._thread_ids.clear()


def map_ahead(
    work: Callable[[Task], Result], jobs: Iterable[Task], n_others: int
) -> Generator[Result, None, None]:
    """As `map`. So many other threads do the work, and go on to the next few jobs meanwhile."""
    if not n_others:
        yield from map(work, jobs)
        return
    pool, started = ThreadPoolExecutor(n_others, "wiry"), deque[Future[Result]]()
    try:
        for job in jobs:
            started.append(pool.submit(work, job))
            if len(started) > n_others:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
