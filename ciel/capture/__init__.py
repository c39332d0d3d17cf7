"""Building a project through its own build, with a configuration in place of its compiler."""

from ciel.capture.database import capture_database
from ciel.capture.shell import capture_command
from ciel.errors import CielError
from ciel.program.build import Build
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Runner

__all__ = ["capture"]


def capture(job: Job, side: Side, runner: Runner, cache: Cache) -> Build:
    """Build one side in a copy of the user's folder, from `side.build` or else `side.compile_commands`."""
    if side.run is not None and not side.run.strip(" \t\n();<>|&"):
        raise CielError("the run command is empty; write it like --run './app 10'")
    if side.build is not None:
        return capture_command(job, side, side.build, runner, cache)
    if side.compile_commands is not None:
        return capture_database(job, side, side.compile_commands, runner, cache)
    raise CielError("there is no build to capture; give --build or a compile_commands.json")
