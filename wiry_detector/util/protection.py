"""How every command writes: an output replaces only an earlier one that nobody has edited."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from wiry_detector.errors import InputError
from wiry_detector.util.atomic import check_writable, filling, replacing
from wiry_detector.util.checksums import add_checksum, is_untouched
from wiry_detector.util.walk import files_below

# Each kind replaces only its own, so that no detections take the place of a data set's labels.
Kind = Literal["result", "frames", "scenes", "masks", "carried"]


def check_replaceable(paths: Iterable[Path], kind: Kind = "result") -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path}: is a folder, so no file can be written there")
        # An empty file, such as mktemp makes, has nothing to lose.
        if path.exists() and not (
            path.is_file() and (not path.stat().st_size or is_untouched(path, kind))
        ):
            raise InputError(
                f"{path}: is not an unedited output of this command, so it is never replaced; "
                "remove it, or name another output"
            )


@contextmanager
def output_file(path: Path, within: Path | None = None) -> Iterator[Path]:
    """As `replacing`. It checks twice, because someone may save the file during a long run."""
    check_replaceable([path])
    with replacing(path, within) as temporary:
        yield temporary
        add_checksum(temporary, "result")
        check_replaceable([path])


@contextmanager
def output_files(folder: Path, kind: Kind = "result") -> Iterator[Path]:
    """As `filling`. Check the names first, to fail before the work and not after it."""
    with filling(folder) as scratch:
        yield scratch
        written = [path for path in scratch.rglob("*") if path.is_file()]
        for path in written:
            add_checksum(path, kind)
        check_replaceable((folder / path.relative_to(scratch) for path in written), kind)


@contextmanager
def output_set(folder: Path, kind: Kind) -> Iterator[Path]:
    """For images/ and their labels, which replace the whole of an earlier set."""
    with output_files(folder, kind) as scratch:
        (scratch / "images").mkdir()
        yield scratch
        earlier = check_set(folder, kind)
        left_over = [path for path in earlier if not (scratch / path.relative_to(folder)).exists()]
    for path in left_over:
        path.unlink()


def check_set(folder: Path, kind: Kind) -> list[Path]:
    """The files of an earlier set. Any other may be labels, which would lose their images."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and the output must be a folder")
    earlier = files_below(folder)
    for path in earlier:
        is_in_place = path.parent in (folder, folder / "images") and path.is_file()
        if not (is_in_place and is_untouched(path, kind)):
            raise InputError(
                f"{path}: is not an unedited output of this command, so {folder} is never "
                "replaced; name a new or empty folder"
            )
    check_writable(folder)
    return earlier


def check_outside(targets: Iterable[Path], sources: Iterable[Path]) -> None:
    inputs = {path.resolve() for path in sources}
    for target in targets:
        if inputs & {target.resolve(), *target.resolve().parents}:
            raise InputError(f"{target}: is an input or lies in one, and inputs are never changed")
