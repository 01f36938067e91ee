"""The `wiry` command. Each subcommand imports its work late, so that help comes at once."""

import signal
import sys
import warnings

import typer

from wiry_detector.cli.benchmark import benchmark
from wiry_detector.cli.demo import demo
from wiry_detector.cli.detect import detect
from wiry_detector.cli.evaluate import evaluate
from wiry_detector.cli.frames import frames
from wiry_detector.cli.inspect import inspect
from wiry_detector.cli.label import label
from wiry_detector.cli.synth import synth
from wiry_detector.cli.train import train
from wiry_detector.errors import InputError

app = typer.Typer(
    help="Find ladders, chairs, racks and other wiry objects in camera images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, detect, evaluate, inspect, benchmark, train, synth, label, frames):
    app.command()(command)


def main() -> None:
    # Ending by an exception, as Ctrl-C does, removes half-written outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.filterwarnings("ignore", module="PIL|pycocotools")
    try:
        app()
    except (InputError, OSError) as error:
        typer.echo(f"wiry: {error}", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main()
