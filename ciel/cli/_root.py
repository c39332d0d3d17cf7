"""Loads the chosen subcommand, and turns errors and signals into exit statuses."""

import gc
import importlib
import os
import signal
import sys
import threading
from types import FrameType

import click

from ciel.cli import COMMANDS, overview
from ciel.errors import CielError
from ciel.report.printable import printable
from ciel.version import __version__

_received: list[int] = []


class _LazyGroup(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        """click would turn an interruption into the status 1."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise SystemExit(_interrupted_status()) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name == "isolate":  # with a cold cache, that compilation takes as long as the imports
            from ciel.toolchain.sandbox import cache_tracer

            threading.Thread(target=cache_tracer).start()
            os.putenv("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads spin; children get only `os.environ`
        command: click.Command = importlib.import_module(f"ciel.cli.{cmd_name}").command
        return command

    def get_help(self, ctx: click.Context) -> str:
        return overview().rstrip()


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ciel")
def root() -> None:
    pass


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind, so that every `finally` stops its processes and removes its folders, and a search gives what it knows."""
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: None)
    if number == signal.SIGINT:
        os.write(2, b"\nciel: interrupted\n")
    _received.append(number)
    raise KeyboardInterrupt


def _interrupted_status() -> int:
    return 128 + (_received[0] if _received else signal.SIGINT)


def run() -> None:
    gc.set_threshold(50_000)  # by default a tenth of the time of importing goes to collections
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if ending == signal.SIGINT or signal.getsignal(ending) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(ending, _stop)
    try:
        root(prog_name="ciel")
    except KeyboardInterrupt:
        sys.exit(_interrupted_status())
    except CielError as error:
        _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}")
    finally:
        gc.freeze()  # or the last collections take a twentieth of a second


def _fail(message: str) -> None:
    click.echo("ciel: error: " + printable(message, keep="\t\n"), err=True)
    sys.exit(2)
