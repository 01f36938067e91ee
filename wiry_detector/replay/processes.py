"""Shares jobs among processes of this machine."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from wiry_detector.replay.job import Job, Setup, Summary

_SECONDS_TO_CLEAN_UP = 2.0
Work = Callable[[Setup, Job], Summary]
Results = Generator[tuple[Job, Summary], None, None]


def in_processes(work: Work, setup: Setup, jobs: Sequence[Job], n_processes: int) -> Results:
    """A process for each job. In a pool, one that crashed would take the others' jobs with it."""
    # Forked after this, the processes need neither compile nor load the kernels.
    with closing(setup.detector()) as detector:
        detector.warm_up()
    context = multiprocessing.get_context("fork")
    waiting = deque(jobs)
    running: dict[Any, tuple[Job, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < n_processes:
                job, (receiver, sender) = waiting.popleft(), context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(work, setup, job, sender))
                with _signals_put_off():
                    process.start()
                    running[receiver] = job, process
                sender.close()
            for ready in wait(list(running)):
                yield _collect(ready, *running.pop(ready))
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.join(_SECONDS_TO_CLEAN_UP)
            process.kill()
            process.join()


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """Python swallows a KeyboardInterrupt that is raised in the hooks round a fork."""
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _work(work: Work, setup: Setup, job: Job, sender: Connection) -> None:
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sender.send(work(setup, job))


def _collect(receiver: Any, job: Job, process: Any) -> tuple[Job, Summary]:
    summary = None
    with receiver, suppress(EOFError):
        summary = receiver.recv()
    process.join()
    died = f"was not finished: its process ended with code {process.exitcode}"
    return job, summary or Summary(job.name, faults=[died])
