"""Building from a `compile_commands.json`, which lists compilations and no links."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.capture.binaries import format_of
from ciel.capture.command import HEADER_SUFFIXES, Command, Dialect, dialect_of, is_fortran, parse
from ciel.capture.ledger import Ledger
from ciel.capture.mirror import Mirror
from ciel.capture.options import Kind, Option
from ciel.capture.products import Object, Part
from ciel.capture.project import CapturedBuild, listed
from ciel.capture.shell import installed_wrapper
from ciel.capture.tools import Tools
from ciel.errors import BuildError, CielError
from ciel.program.discover import read_text
from ciel.program.job import Job
from ciel.program.running import words_of
from ciel.program.side import Side
from ciel.toolchain.cache import Cache
from ciel.toolchain.families import GCC, translated
from ciel.toolchain.process import Runner

_LIMIT = 256 << 20
_LAUNCHER = re.compile(r"(.*/)?(env|s?ccache|distcc|icecc)|\w+=.*")
_NEEDED_AT_LINK = re.compile(r"-(fopenmp|pthread|m32|rdc=true)")
_ADVICE = "compile_commands.json does not say how to link; give the project's build command with --build instead"


@dataclass(frozen=True)
class _Entry:
    folder: Path
    file: str
    words: tuple[str, ...]


def capture_database(job: Job, side: Side, path: Path, runner: Runner, cache: Cache) -> CapturedBuild:
    entries = _read(job.folder / path)
    folders = {entry.folder for entry in entries} | {(entry.folder / entry.file).parent.resolve() for entry in entries}
    mirror = Mirror(job.folder, runner, [side.run or "", job.test or "", *job.args], also=sorted(folders))
    tools = Tools(job, side, mirror.kernels, runner, cache)
    tools.recall(str(path))
    ledger = Ledger(tools, mirror)
    steps = [_step(entry, mirror, tools) for entry in entries]
    try:
        objects = _compile(steps, ledger, runner)
    except BuildError as error:
        raise BuildError(mirror.original(error.summary), mirror.original(error.errors)) from None

    named = _named_executable(side, mirror)
    mains = _with_main(objects, tools)
    main = _choose_main(mains, named, mirror)
    others = {made.unit.source.resolve(): made for made in reversed(objects) if made not in mains}
    own = [made for made in objects if made not in mains and _target(made) and _target(made) == _target(main)]
    others |= {made.unit.source.resolve(): made for made in own}
    rest: Sequence[Part] = sorted(others.values(), key=lambda made: (made not in own, made.unit.source))
    if len(mains) > 1 and rest:  # the linker takes from an archive only what this program needs
        rest = [ledger.bundle(rest, "librest.a")]
    kept = (option for command, _ in steps for option in command.options if _is_for_link(option))
    output = named or (main.unit.cwd / target if (target := _target(main)) else mirror.root / main.unit.source.stem)
    if not mirror.may_write(output.parent):
        raise CielError(f"the run command names {output}, which is outside the project; name a file inside it")
    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        ledger.link(Command(Dialect.C, mirror.root, options=list(dict.fromkeys(kept))), output, [main, *rest])
    except BuildError as error:
        advice = f"{_ADVICE}, or add the libraries to both configurations ('gcc -O2 -lfftw3', 'mpicxx -O2')"
        raise BuildError(
            f"{side.configuration.text!r} cannot link the program. {advice}", mirror.original(error.errors)
        ) from None
    compilers = {Path(entry.words[0]).name for entry in entries}
    note = f"Linked the objects of {path.name} into {mirror.name(output)}"
    built = CapturedBuild(job, side, tools, mirror, ledger, compilers, [note, *tools.notes()])
    return capture_database(job, side, path, runner, cache) if tools.learn(str(path), built.objects.values()) else built


def _read(path: Path) -> list[_Entry]:
    path = path / "compile_commands.json" if path.is_dir() else path
    try:
        items = json.loads(read_text(path, _LIMIT))
    except (ValueError, RecursionError) as error:
        raise CielError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(items, list) or not items:
        raise CielError(f"{path} lists no compilations; generate it again, or use --build")
    entries = []
    for number, item in enumerate(items, 1):
        try:
            words = item["arguments"] if "arguments" in item else shlex.split(item["command"] + "")
            while _LAUNCHER.fullmatch(words[0]):
                words = words[1:]
            if not isinstance(words, list) or "\0" in "".join([*words, item["file"]]):
                raise TypeError
            entry = _Entry((path.parent / item["directory"]).resolve(), item["file"], tuple(words))
        except (TypeError, LookupError, ValueError):
            raise CielError(
                f'entry {number} of {path} needs "directory", "file", and "command" or "arguments"'
            ) from None
        if not Path(os.path.normpath(entry.folder / entry.file)).is_file():
            raise CielError(
                f"entry {number} of {path} names {entry.folder / entry.file}, which does not exist; "
                "generate the file again on this machine, build once if the source is generated, or use --build"
            )
        if Path(entry.file).suffix not in HEADER_SUFFIXES and not any(word.endswith("-header") for word in words):
            entries.append(entry)
    return list(dict.fromkeys(entries))


def _step(entry: _Entry, mirror: Mirror, tools: Tools) -> tuple[Command, Option]:
    program, *args = entry.words
    name = Path(program).name
    if wrapper := installed_wrapper(name):
        show = (shutil.which(program) or wrapper, "-show")
        name, *added = shlex.split(tools.runner.shared.get(show, lambda: tools.call(show).encode()).decode())
        args += added
    cwd = Path(mirror.relocate(str(entry.folder)))
    if not cwd.is_dir():
        cwd = mirror.writable(entry.folder)
        cwd.mkdir(parents=True, exist_ok=True)
    command = parse(dialect_of(Path(name).name) or Dialect.C, [mirror.relocate(arg) for arg in args], cwd)
    wanted = (cwd / mirror.relocate(entry.file)).resolve()
    for source in command.of(Kind.SOURCE):
        if (cwd / source.words[0]).resolve() == wanted:
            return command, source
    raise CielError(f"the command for {entry.file} in compile_commands.json does not compile that file")


def _compile(steps: Sequence[tuple[Command, Option]], ledger: Ledger, runner: Runner) -> list[Object]:
    """Fortran sources need each other's modules, in an order that the file does not give."""
    waiting = [step for step in steps if is_fortran(step[1].words[0])]
    objects = runner.map(lambda step: ledger.compile(*step), [s for s in steps if not is_fortran(s[1].words[0])])
    while waiting:
        failed = []
        for step in waiting:
            try:
                objects.append(ledger.compile(*step))
            except BuildError:
                failed.append(step)
                if len(failed) == len(waiting):
                    raise
        waiting = failed
    return objects


def _is_for_link(option: Option) -> bool:
    return option.kind in (Kind.LIBRARY, Kind.LIBRARY_PATH, Kind.LINKER) or any(
        _NEEDED_AT_LINK.fullmatch(words[0]) for words in translated(option.words, GCC) or ()
    )


def _named_executable(side: Side, mirror: Mirror) -> Path | None:
    """The first word of the run command that is a path into the project, and is not some other kind of file."""
    here, previous = mirror.root, ""
    for word in words_of(mirror.relocate(side.run or "")):
        path = Path(os.path.normpath(here / word))
        if previous == "cd":
            here = path
        elif "/" in word and "=" not in word and path.is_relative_to(mirror.base):
            return path if not path.exists() or format_of(path) else None
        previous = word
    return None


def _with_main(objects: Sequence[Object], tools: Tools) -> list[Object]:
    command = [tools.tool("nm"), "-A", "-g", "--defined-only"]
    symbols = tools.call([*command, *(made.path for made in objects)]) if objects else ""
    paths = set(re.findall(r"(?m)^(.*):[-\w ]* T main$", symbols))
    return [made for made in objects if str(made.path) in paths]


def _target(made: Object) -> str | None:
    """CMake and Meson name an object's folder after its target."""
    match = re.search(r"CMakeFiles/([^/]+)\.dir/|([^/]+)\.p/", made.command[-1])
    return match[1] or match[2] if match else None


def _choose_main(mains: Sequence[Object], named: Path | None, mirror: Mirror) -> Object:
    if not mains:
        raise CielError(f"no source defines main. {_ADVICE}")
    fitting = [made for made in mains if named and _target(made) == named.name]
    fitting = fitting or [made for made in mains if named and made.unit.source.stem == named.stem] or list(mains)
    if len(fitting) > 1:
        names = listed(mirror.name(made.unit.source) for made in mains)
        raise CielError(f"several sources define main ({names}), and --run is named after none of them. {_ADVICE}")
    return fitting[0]
