"""The `wiry` command. Each subcommand imports its work late, so that help comes at once."""

import atexit
import gc
import signal
import sys
import warnings
from typing import Annotated

import typer

from wiry_detector.cli.benchmark import benchmark
from wiry_detector.cli.demo import demo
from wiry_detector.cli.detect import detect
from wiry_detector.cli.doctor import doctor
from wiry_detector.cli.evaluate import evaluate
from wiry_detector.cli.frames import frames
from wiry_detector.cli.inspect import inspect
from wiry_detector.cli.label import label
from wiry_detector.cli.synth import synth
from wiry_detector.cli.train import train
from wiry_detector.errors import InputError
from wiry_detector.util.limits import limit_opencv

app = typer.Typer(
    help="Find ladders, seats, tables and other wiry objects in camera images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, detect, evaluate, inspect, benchmark, train, synth, label, frames, doctor):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"wiry_detector {metadata.version('wiry_detector')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    signals: list[int] = []

    def stop(number: int, _frame: object) -> None:
        """Ending by an exception removes half-written outputs."""
        signals.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    atexit.register(gc.freeze)  # or the exit spends a tenth of a second on freeing modules
    limit_opencv()
    warnings.filterwarnings("ignore", module="PIL|pycocotools")
    try:
        app()
    except (InputError, OSError) as error:
        typer.echo(f"wiry: {error}", err=True)
        sys.exit(1)
    except Exception:
        if not signals:
            raise
        sys.exit(128 + signals[0])  # compiled libraries turn our exception into one of their own


if __name__ == "__main__":
    main()
