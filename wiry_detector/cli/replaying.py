"""`wiry detect` on bags and videos: runs the jobs, and says how each went."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import typer

from wiry_detector.cli.progress import bar
from wiry_detector.errors import Faults
from wiry_detector.replay.cluster import on_cluster
from wiry_detector.replay.fleet import run_plan
from wiry_detector.replay.job import Job, Progress, Setup, Summary, run_job
from wiry_detector.replay.plan import Plan
from wiry_detector.replay.player import Player
from wiry_detector.replay.processes import Results, in_processes
from wiry_detector.replay.receipts import Receipts


def print_recordings(recordings: Sequence[Path], setup: Setup) -> None:
    jobs = [Job(path, str(path)) for path in recordings]
    _tell(((job, run_job(setup, job), False) for job in jobs), len(jobs), None)


def write_recordings(
    plan: Plan, setup: Setup, n_processes: int, scheduler: str | None, output: str
) -> None:
    def share(receipts: Receipts, jobs: Sequence[Job]) -> Results:
        if scheduler:
            yield from on_cluster(receipts.run, setup, jobs, scheduler, say)
        elif min(n_processes, len(jobs)) > 1:
            yield from in_processes(receipts.run, setup, jobs, n_processes)
        else:
            for job in jobs:
                with progress_bar() as progress:
                    summary = receipts.run(setup, job, progress)
                yield job, summary

    with closing(run_plan(plan, setup, share)) as results:
        _tell(results, len(plan.jobs), output)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    with bar("Frames") as update:

        def show(player: Player) -> None:
            update(completed=player.n_frames, total=player.recording.n_frames or None)

        yield show


def say(text: str) -> None:
    typer.echo(text, err=True)


def _tell(results: Iterable[tuple[Job, Summary, bool]], n_jobs: int, output: str | None) -> None:
    faults, n_frames, n_objects = Faults(), 0, 0
    for number, (job, summary, earlier) in enumerate(results, 1):
        n_frames, n_objects = n_frames + summary.frames, n_objects + summary.objects
        path = _shown(job.recording)
        if n_jobs > 1 or earlier:
            remark = " (done earlier)" if earlier else " (partial)" if summary.faults else ""
            outcome = f"{summary.frames} frames{remark}" if summary.frames else "failed"
            say(f"[{number}/{n_jobs}] {path}: {outcome}")
        elif summary.topics:
            say(f"{path}: {', '.join(f'{k} {topic}' for k, topic in summary.topics.items())}")
        for note in summary.notes:
            say(f"{path}: {note}")
        if summary.faults:
            partial = f". The result is partial: {summary.frames} frames" if summary.frames else ""
            faults.add(f"{path}: {'; it '.join(summary.faults)}{partial}")
    if n_frames:
        written = f"; wrote {output}" if output else ""
        say(f"Frames: {n_frames}; objects found: {n_objects}{written}")
    faults.raise_any()


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path
