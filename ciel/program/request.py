"""Merges what the user gave, `ciel.toml` and the defaults into a job."""

import glob
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ciel.errors import CielError
from ciel.oracle import Rules
from ciel.program.discover import ARGUMENTS_FILE, find_sources, read_arguments
from ciel.program.job import Job
from ciel.program.running import SOURCES_PROGRAM, naming_program, words_of
from ciel.program.settings import SETTINGS_FILE, checked, read_settings
from ciel.program.side import Side
from ciel.source.text import SOURCE_LIMIT
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.natives import host_compiler
from ciel.toolchain.unit import SUFFIXES, Language

_BUILDS, _RUNS = ("build", "good_build", "bad_build"), ("run", "good_run", "bad_run")
_GOOD = ("good", "good_build", "good_run")
_WAYS = ("sources", *_BUILDS, "compile_commands")
_ONLY_VARIABLES = r"""\s*(\w+=([^\s'"]|'[^']*'|"[^"]*")*(\s+|$))*"""
_RULES = ("rtol", "atol", "ulps", "ignore", "only", "outputs", "mask")
_AS_GIVEN = ("test", "functions", "promote", "timeout", "budget", "rounds", "precise", "jobs")


def make_job(
    folder: Path, given: Mapping[str, object], explain: bool = True, sides: Sequence[str] = ("good", "bad")
) -> Job:
    """`given` has the keys of `ciel.toml`, and wins over it. None, and an empty list but for `args`, are not given.
    `sides` are the keys that hold the configurations: `("bad",)` makes a job with one side."""
    if not folder.is_dir():
        raise CielError(f"the folder {folder} does not exist")
    folder = folder.resolve()
    present = {key: _plain(value) for key, value in given.items() if value is not None}
    settings: dict[str, Any] = checked({key: value for key, value in present.items() if value != [] or key == "args"})
    for both, good, bad in (_BUILDS, _RUNS):
        if {both, good, bad} <= settings.keys():
            raise CielError(f"each side has its own {both} command, so --{both} would not be used; leave it out")
    chosen = []
    if "sources" not in settings and (folder / SETTINGS_FILE).exists():
        settings = _over_stored(settings, read_settings(folder / SETTINGS_FILE))
        chosen.append(SETTINGS_FILE)
    expected = _expected(folder, settings, sides)
    if expected:
        sides = ("bad",)
    ways = settings.keys() & _WAYS
    for side in sides:
        if ways and ways.issubset(_BUILDS) and not _own(settings, side, "build"):
            raise CielError(f"the {side} side has no build command; give --{side}-build, or --build for both sides")
        if side not in settings and not _is_built_as_it_is(settings, side):
            unread = "sources" in settings and not chosen
            other = (
                f"; {SETTINGS_FILE} is read only if no source is named" if unread else f", or set it in {SETTINGS_FILE}"
            )
            raise CielError(f"no {side} configuration: give one such as --{side} 'gcc -O2'{other}")
    database = _existing(folder, settings.get("compile_commands"), "--compile-commands")
    made = tuple(_side(folder, settings, name, database) for name in sides)
    sources = _sources(folder, settings, sides, chosen)
    if settings.get("promote") == "wide" and any(SUFFIXES[Path(name).suffix] is Language.FORTRAN for name in sources):
        raise CielError("Fortran has no wide promotion; leave out --promote wide")
    args = settings.get("args")
    if args is None and sources and chosen and (folder / ARGUMENTS_FILE).is_file():
        args = read_arguments(folder / ARGUMENTS_FILE)
        chosen.append(f"the arguments in {ARGUMENTS_FILE}")
    rules = Rules(**{key: settings[key] for key in _RULES if key in settings})
    for name in rules.output_names:
        if (folder / name).is_dir():
            raise CielError(f"--output {name} is a folder; name each file in it that is to be compared")
    return Job(
        folder,
        made,
        sources,
        tuple(args or ()),
        stdin=_existing(folder, settings.get("stdin"), "--stdin"),
        rules=rules,
        files=tuple(_file_pattern(folder, pattern) for pattern in settings.get("files", ())),
        explain=explain,
        expected=expected,
        chosen=f"using {' and '.join(chosen)}" if chosen else "",
        **{key: settings[key] for key in _AS_GIVEN if key in settings},
    )


def make_single_job(folder: Path, configuration: str | None, given: Mapping[str, object]) -> Job:
    """A job with one side, which is `bad` of `ciel.toml` if none is given. That file's `test` judges comparisons, so
    it is left out."""
    stored = {}
    if configuration is None and not given.get("sources") and (folder / SETTINGS_FILE).exists():
        stored = read_settings(folder / SETTINGS_FILE)
    if not (configuration or "bad" in stored or _is_built_as_it_is(stored, "bad")):
        raise CielError(f"no configuration: give one such as --config 'gcc -O2', or set bad in {SETTINGS_FILE}")
    job = make_job(folder, {**given, "bad": configuration}, sides=("bad",))
    return job if given.get("test") else replace(job, test=None)


def _over_stored(given: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """A command for both sides replaces each side's own, one way to build replaces the others, and so does one way
    to give the good side."""
    replaced: set[str] = set()
    if "expect" in given:
        replaced.update((*_GOOD, "test"))
    if given.keys() & _GOOD:
        replaced.add("expect")
    if "run" in given:
        replaced.update(_RUNS)
    if "build" in given or "compile_commands" in given:
        replaced.update(_WAYS)
    elif given.keys() & _BUILDS:
        replaced.update(("sources", "compile_commands"))
    return {**{key: value for key, value in stored.items() if key not in replaced}, **given}


def _own(settings: Mapping[str, Any], side: str, command: str) -> str | None:
    """The `build` or `run` command of a side."""
    return settings.get(f"{side}_{command}") or settings.get(command)


def _expected(folder: Path, settings: Mapping[str, Any], sides: Sequence[str]) -> Path | None:
    if "expect" not in settings or "good" not in sides:
        return None
    for key in (*_GOOD, "test"):
        if key in settings:
            option = "--" + key.replace("_", "-")
            raise CielError(f"give --expect or {option}, not both: the saved output is the good side, and the judge")
    return _existing(folder, settings["expect"], "--expect")


def _is_built_as_it_is(settings: Mapping[str, Any], side: str) -> bool:
    """A side needs no configuration if it has a build, and something else sets the sides apart."""
    return bool(_own(settings, side, "build")) and not settings.keys().isdisjoint((*_BUILDS[1:], *_RUNS[1:], "expect"))


def _side(folder: Path, settings: Mapping[str, Any], name: str, database: Path | None) -> Side:
    text, build, run = settings.get(name, ""), _own(settings, name, "build"), _own(settings, name, "run")
    if build and re.fullmatch(_ONLY_VARIABLES, text):
        unknown = replace(Configuration.parse(f"{text} {shlex.quote(host_compiler())}"), text=build)
        return Side(name, unknown, build, run=run, own=unknown)
    return Side(name, Configuration.parse(text, folder), build, database, run)


def _plain(value: object) -> object:
    """As TOML would give it."""
    if isinstance(value, Path):
        return str(value)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _existing(folder: Path, name: str | None, option: str) -> Path | None:
    if name and not (folder / name).is_file():
        raise CielError(f"{option} {name} " + ("is not a file" if (folder / name).exists() else "does not exist"))
    return folder / name if name else None


def _file_pattern(folder: Path, pattern: str) -> str:
    """As sites name their files, which is from `folder`. A folder stands for all that it holds."""
    path = folder / pattern
    if path.exists() or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
        pattern = os.path.relpath(os.path.realpath(path), folder)
    return os.path.normpath(f"{pattern}/*" if path.is_dir() else pattern)


def _sources(folder: Path, settings: Mapping[str, Any], sides: Sequence[str], chosen: list[str]) -> tuple[str, ...]:
    ways = [way for way in _WAYS if way in settings]
    if len(ways) > 1 and not set(ways) <= set(_BUILDS):
        first, last = ways[0], ways[-1]
        raise CielError(f"give {first} or {last}, not both; a program's own arguments go after --")
    if ways and ways != ["sources"]:
        return ()
    for key in _RUNS:
        if key in settings:
            _require_launcher(folder, settings[key], "--" + key.replace("_", "-"))
    if ways:
        return tuple(dict.fromkeys(_checked_source(folder, name) for name in _expanded(folder, settings["sources"])))
    names = [path.name for path in find_sources(folder)]
    if not names:
        raise CielError(
            f"there is no C, C++, CUDA, HIP or Fortran source in {folder}; name the sources, or give --build and --run"
        )
    chosen.append(shlex.join(names) if len(names) <= 8 else f"the {len(names)} sources in this folder")
    return tuple(_checked_source(folder, name) for name in names)


def _require_launcher(folder: Path, run: str, option: str) -> None:
    """A command for named sources that starts with a missing program was meant for a project's own build."""
    first = next((word for word in words_of(run) if "=" not in word), "")
    if naming_program(run) != run and "/" in first and not (folder / first).exists() and not re.search("[$~`]", first):
        raise CielError(
            f"{option} needs --build, unless it is a launcher such as 'mpirun -np 2' or runs ./{SOURCES_PROGRAM}, "
            "which Ciel builds from the sources; the program's arguments go after --"
        )


def _expanded(folder: Path, names: Sequence[str]) -> list[str]:
    found = []
    for name in names:
        matches = [] if (folder / name).exists() else sorted(glob.glob(name, root_dir=folder, recursive=True))  # noqa: PTH207
        found += matches or [name]
    return found


def _checked_source(folder: Path, name: str) -> str:
    path = folder / name
    if not path.exists():
        raise CielError(f"the source {name} does not exist; a program's own arguments go after --")
    if not path.is_file() or path.suffix not in SUFFIXES:
        raise CielError(
            f"{name} is not a source file ({' '.join(SUFFIXES)}); headers are found through the files that include "
            "them, and anything else needs --build"
        )
    if path.stat().st_size > SOURCE_LIMIT:
        raise CielError(f"{name} is larger than the limit of {SOURCE_LIMIT >> 20} MiB for a source file")
    with path.open("rb") as file:
        if file.read(2) in (b"\xff\xfe", b"\xfe\xff"):
            raise CielError(f"{name} is saved as UTF-16, which compilers cannot read; save it as UTF-8")
    return os.path.normpath(name) if ".." not in Path(name).parts else name
