"""Runs replay jobs in parallel: in processes of this machine, or on a Dask cluster."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from copy import copy
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.opening import load_readers
from wiry_detector.perception import range_fusion
from wiry_detector.replay.job import ReplayConfig, ReplayJob, ReplaySummary

_SECONDS_TO_CLEAN_UP = 2.0
_SECONDS_TO_CONNECT = 10
RunJob = Callable[[ReplayConfig, ReplayJob], ReplaySummary]
JobResults = Generator[tuple[ReplayJob, ReplaySummary], None, None]


def in_processes(
    work: RunJob, config: ReplayConfig, jobs: Sequence[ReplayJob], n_processes: int
) -> JobResults:
    """A process for each job. In a pool, one that crashed would take the others' jobs with it."""
    # Forked after this, the processes need neither compile nor load the kernels.
    with closing(config.detector()) as detector:
        detector.warm_up()
    range_fusion.warm_up()
    load_readers()
    context = multiprocessing.get_context("fork")
    waiting = deque(jobs)
    running: dict[Connection, tuple[ReplayJob, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < n_processes:
                job, (receiver, sender) = waiting.popleft(), context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(work, config, job, sender))
                with _signals_deferred():
                    process.start()
                    running[receiver] = job, process
                sender.close()
            ready = wait(list(running))
            for receiver in [one for one in running if one in ready]:
                yield _collect(receiver, *running.pop(receiver))
    finally:
        for _, child in running.values():
            child.terminate()
        for _, child in running.values():
            child.join(_SECONDS_TO_CLEAN_UP)
            child.kill()
            child.join()


@contextmanager
def _signals_deferred() -> Iterator[None]:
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


def _work(work: RunJob, config: ReplayConfig, job: ReplayJob, sender: Connection) -> None:
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sender.send(work(config, job))


def _collect(
    receiver: Connection, job: ReplayJob, process: BaseProcess
) -> tuple[ReplayJob, ReplaySummary]:
    summary = None
    with receiver, suppress(EOFError):
        summary = receiver.recv()
    process.join()
    died = f"was not finished: its process ended with code {process.exitcode}"
    return job, summary or ReplaySummary(job.name, faults=[died])


def on_cluster(
    work: RunJob,
    config: ReplayConfig,
    jobs: Sequence[ReplayJob],
    address: str,
    say: Callable[[str], None],
) -> JobResults:
    """Dask gives a lost worker's job to another."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install '.[fleet]'") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        if not client.nthreads():
            say(f"{address} has no workers yet; waiting for one.")
        # One copy of the models for all jobs. Scattered, it would be lost with its worker.
        shared = client.submit(copy, config, pure=False)
        futures = {client.submit(work, shared, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            job = futures[future]
            try:
                summary = future.result()
            except Exception as error:
                summary = ReplaySummary(job.name, faults=[f"failed on the cluster: {error!r}"])
            # A result that Dask still holds is made again if its worker dies, files and all.
            future.release()
            if summary.frames and job.target and not job.target.exists():
                fault = f"was replayed, but its worker does not share {job.target.parent}"
                summary = ReplaySummary(job.name, faults=[fault])
            yield job, summary
