"""A batch of recordings: its jobs and their files, and then their one COCO file."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.datasets.outputs import output_suffix
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.opening import recording_name
from wiry_detector.replay.job import ReplayConfig, ReplayJob, ReplaySummary
from wiry_detector.replay.parallel import JobResults
from wiry_detector.replay.resume import ResumeLog, digest, file_stats
from wiry_detector.util.atomic import SCRATCH_PREFIX, check_writable
from wiry_detector.util.protection import check_outside, check_replaceable, output_file

FORMATS = ("json", "mp4", "mcap")
RunJobs = Callable[[ResumeLog, Sequence[ReplayJob]], JobResults]
"""Has the jobs done through `ResumeLog.run`, and yields them as they finish."""


@dataclass(frozen=True)
class Batch:
    jobs: list[ReplayJob]
    state: Path
    """A hidden folder for the resume log and for what is being written."""
    merged: Path | None = None
    """The COCO file in which the jobs' own files end up."""
    incremental: bool = False
    """Whether the resume log outlasts the run, so that the next one does only new recordings."""


def plan_batch(recordings: Sequence[Path], name: str, file_format: str | None) -> Batch:
    """Refuses an output that would change an input."""
    output, suffix = _absolute(Path(name)), output_suffix(name)
    recordings = [_absolute(path) for path in recordings]
    if file_format not in (None, *FORMATS):
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not '{file_format}'")
    if not suffix:
        state = output / ".wiry-resume"
        names = _mirrored(recordings, file_format or "json")
        targets = [output / name for name in names]
        _check(targets, recordings)
        jobs = [_job(*pair, state) for pair in zip(recordings, targets, strict=True)]
        return Batch(jobs, state, incremental=True)
    if suffix[1:] not in FORMATS:
        raise InputError(
            f"{name}: the output must be a .json, .mp4 or .mcap file, "
            "or a folder (end its name with /)"
        )
    if file_format not in (None, suffix[1:]):
        raise InputError(f"{name}: is a {suffix} file; --format is for a folder of outputs")
    if len(recordings) > 1 and suffix != ".json":
        raise InputError(
            f"{name}: takes one recording; for more use -o FOLDER --format {suffix[1:]}"
        )
    state = output.with_name(f".{output.name}.resume")
    _check([output], recordings)
    if len(recordings) == 1:
        return Batch([_job(recordings[0], output, state)], state)
    jobs = [
        ReplayJob(path, os.path.relpath(path, output.parent), state / f"{digest(path)}.json", state)
        for path in recordings
    ]
    return Batch(jobs, state, merged=output)


def _check(targets: Sequence[Path], recordings: Sequence[Path]) -> None:
    check_outside(targets, recordings)
    check_writable(targets[0])


def _job(recording: Path, target: Path, state: Path) -> ReplayJob:
    return ReplayJob(recording, os.path.relpath(recording, target.parent), target, state)


def _mirrored(recordings: Sequence[Path], file_format: str) -> list[Path]:
    """A name for each that keeps the folders in which they differ."""
    root = os.path.commonpath([path.parent for path in recordings])
    short = [path.relative_to(root).with_name(recording_name(path)) for path in recordings]
    uses = Counter(short)
    return [
        Path(f"{name if uses[name] == 1 else path.relative_to(root)}.{file_format}")
        for path, name in zip(recordings, short, strict=True)
    ]


def _absolute(path: Path) -> Path:
    """For workers in other directories. A link keeps its own name."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def run_batch(
    batch: Batch, config: ReplayConfig, run_jobs: RunJobs
) -> Generator[tuple[ReplayJob, ReplaySummary, bool], None, None]:
    """Yields each job with its summary, and whether an earlier run did it."""
    log = ResumeLog(batch.state, config)
    done = {job: summary for job in batch.jobs if (summary := log.find(job))}
    # The longest first, so that none is left to run alone at the end.
    to_do = sorted((job for job in batch.jobs if job not in done), key=_size, reverse=True)
    check_replaceable([batch.merged] if batch.merged else (j.target for j in to_do if j.target))
    yield from ((job, summary, True) for job, summary in done.items())
    whole = False
    try:
        if to_do:
            with closing(run_jobs(log, to_do)) as results:
                for job, summary in results:
                    done[job] = summary
                    yield job, summary, False
        if batch.merged and any(summary.frames for summary in done.values()):
            _merge(batch.merged, config, {job: done[job] for job in batch.jobs})
        whole = not any(summary.faults for summary in done.values())
    finally:
        if (whole and not batch.incremental) or not any(batch.state.glob("*.receipt")):
            shutil.rmtree(batch.state, ignore_errors=True)
        # A worker that was killed could not remove its own.
        for scratch in batch.state.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(scratch, ignore_errors=True)


def _merge(path: Path, config: ReplayConfig, done: dict[ReplayJob, ReplaySummary]) -> None:
    coco = CocoWriter(config.labels)
    for job, summary in done.items():
        if job.target and summary.frames:
            coco.add_file(job.target)
    recordings = [summary.entry() for summary in done.values()]
    with output_file(path) as temporary, open(temporary, "w") as file:
        coco.write(file, parameters=config.parameters, recordings=recordings)


def _size(job: ReplayJob) -> int:
    return sum(size for _, size, _ in file_stats(job.recording))
