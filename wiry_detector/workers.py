"""Sharing independent jobs among threads. Kernels release the GIL, so they run side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Workers:
    """The calling thread and `threads - 1` others."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "wiry")

    def map(self, work: Callable[[Job, int], Result], jobs: Sequence[Job]) -> list[Result]:
        """Return `work(job, thread number)` for each job, in order. Put long jobs first."""
        results: list[Any] = [None] * len(jobs)
        waiting = iter(range(len(jobs)))

        def take_jobs(thread: int) -> None:
            try:
                for number in waiting:
                    results[number] = work(jobs[number], thread)
            finally:
                for _ in waiting:  # after an error or Ctrl-C, leave the others nothing to start
                    pass

        others = [self._pool.submit(take_jobs, n) for n in range(1, min(self.threads, len(jobs)))]
        try:
            take_jobs(0)
        finally:
            if others:
                wait(others)
        for other in others:
            other.result()
        return results

    def close(self) -> None:
        self._pool.shutdown()
