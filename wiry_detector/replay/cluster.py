"""Shares jobs among the workers of a Dask cluster, which gives a lost worker's job to another."""

from collections.abc import Callable, Sequence
from copy import copy

from wiry_detector.errors import InputError
from wiry_detector.replay.job import Job, Setup, Summary
from wiry_detector.replay.processes import Results, Work

_SECONDS_TO_CONNECT = 10


def on_cluster(
    work: Work, setup: Setup, jobs: Sequence[Job], address: str, say: Callable[[str], None]
) -> Results:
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
        shared = client.submit(copy, setup, pure=False)
        futures = {client.submit(work, shared, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            job = futures[future]
            try:
                summary = future.result()
            except Exception as error:
                summary = Summary(job.name, faults=[f"failed on the cluster: {error!r}"])
            # A result that Dask still holds is made again if its worker dies, files and all.
            future.release()
            if summary.frames and job.target and not job.target.exists():
                fault = f"was replayed, but its worker does not share {job.target.parent}"
                summary = Summary(job.name, faults=[fault])
            yield job, summary
