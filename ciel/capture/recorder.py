"""Standing in for the compilers while a project's build command runs."""

import dataclasses
import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ciel.capture.background import Background
from ciel.capture.command import (
    HEADER_SUFFIXES,
    TOOLS,
    Command,
    Dialect,
    Mode,
    dialect_of,
    is_fortran,
    parse,
    syntax_of,
)
from ciel.capture.ledger import Ledger, deliver
from ciel.capture.libraries import interceptor
from ciel.capture.mirror import Mirror
from ciel.capture.options import Kind, Option, classify
from ciel.capture.products import Bundle
from ciel.capture.server import GO_ON, GO_ON_UNWATCHED, Request, become, exit_with, serving
from ciel.capture.tools import Tools
from ciel.errors import BuildError, CielError
from ciel.toolchain import natives
from ciel.toolchain.families import FAMILIES, GCC, translated
from ciel.toolchain.flags import read
from ciel.toolchain.process import Finished
from ciel.toolchain.unit import Language

_TIMEOUT = 24 * 3600.0
_PROBE = re.compile(
    r"/CMakeFiles/(CMakeTmp|CMakeScratch|\d+\.\d+[^/]*|Check\w+|Find\w+|_CMakeLTOTest[^/]*|FortranCInterface)/"
    r"|/meson-private/|/conftest\d*\.\w+$|/conftest$|^/dev/|/-$"
)
_SEARCH_PATHS = {"CPATH": "-I", "C_INCLUDE_PATH": "-isystem", "CPLUS_INCLUDE_PATH": "-isystem", "LIBRARY_PATH": "-L"}
_STAND_INS = {Dialect.C: ("cc", "gcc", "clang"), Dialect.FORTRAN: ("gfortran", "flang")}


def intercepting(library: Path, folder: Path) -> dict[str, str]:
    """The environment in which compilers report to the socket in `folder`, and fail if there is none."""
    return {
        "LD_PRELOAD": str(library),
        "CIEL_CAPTURE": str(folder),
        "CIEL_TOOLS": f":{':'.join(TOOLS)}:",
    }


class Recorder:
    """`stand_ins` is a folder of programs named after compilers that are not installed."""

    def __init__(self, tools: Tools, mirror: Mirror, stand_ins: Path, in_background: bool) -> None:
        self.ledger = Ledger(tools, mirror)
        self.compilers: set[str] = set()
        self.unconfigured: set[str] = set()
        """Sources that the project's own compiler turned into something other than an object."""
        self.failure: CielError | None = None
        self._tools, self._mirror, self._stand_ins = tools, mirror, stand_ins
        self._folder = natives.plain_name(tools.runner.folder("capture"))
        self.background = Background(self._folder / "busy", tools.runner, in_background)

    def run(self, build: str) -> Finished:
        runner = self._tools.runner
        self._tools.recall(build)
        env = self._mirror.environment() | intercepting(interceptor(runner, self._tools.cache), self._folder)
        env |= {
            "PATH": f"{env.get('PATH', os.environ.get('PATH', os.defpath))}:{self._stand_ins}",
            "TMPDIR": str(runner.folder("tmp")),
            "CCACHE_DISABLE": "1",
            "DISTCC_HOSTS": "localhost",
            "PYTHONDONTWRITEBYTECODE": "1",
            "LANGUAGE": "en",
            **self._tools.compiler(self._tools.configuration, ()).emulation,  # for programs that generate sources
        }
        with self._mirror.sandbox() as sandbox, serving(self._folder, self._answer, runner):
            command = ["/bin/sh", "-c", self._mirror.relocate(build)]
            finished = sandbox.run(command, env, timeout=_TIMEOUT, slot=False)
        self.background.wait()
        if finished.ok and self.ledger.objects:
            self.ledger.require_every_compiler()
        return finished

    def _answer(self, request: Request) -> bytes:
        if not request.is_tool:
            self.background.hold(request)
        if self.background.failure:
            return exit_with(1)
        dialect = dialect_of(request.program.name)
        if not request.is_tool or not dialect or self.ledger.link_of(request.program):
            return GO_ON
        try:
            request = self._mirror.translate(request)
            command = parse(dialect, request.args, request.cwd)
            command.program = request.program
            command.options += _search_paths(request.env)
            return self._perform(request, command)
        except (CielError, OSError, ValueError) as error:
            self.failure = error if isinstance(error, CielError) else CielError(f"{request.program.name}: {error}")
            return exit_with(1, error.errors if isinstance(error, BuildError) else f"ciel: {error}\n")

    def _perform(self, request: Request, command: Command) -> bytes:
        sources = command.of(Kind.SOURCE)
        inputs = [str(command.cwd / option.words[0]) for option in command.of(Kind.SOURCE, Kind.FILE)]
        names = (*inputs, f"{command.cwd}/", str(command.cwd / (command.output or "")))
        # The project's own compiler answers its probes, so that both sides are configured alike.
        if command.mode is Mode.QUERY or not inputs or any(map(_PROBE.search, names)):
            self.background.wait()
            self.ledger.preprocessed.note(command)
            return self._leave(request, command)
        if command.mode is Mode.DEVICE_CODE or (command.dialect is Dialect.LINKER and command.mode is not Mode.MERGE):
            self.background.wait()
            self.unconfigured.add(self._mirror.name(command.cwd / (command.output or inputs[0])))
            return self._leave(request, command)
        if command.dialect is not Dialect.LINKER:
            self.compilers.add(request.program.name)
        if command.mode is Mode.COMPILE or (sources and all(map(_is_header, sources))):
            for source in sources:
                self._compile(request, command, source)
        else:
            self.background.wait()
            if self.background.failure:
                return exit_with(1)
            command.options = [o for o in command.options if not (o.kind is Kind.SOURCE and _is_header(o))]
            self._combine(command)
        return exit_with(0)

    def _leave(self, request: Request, command: Command) -> bytes:
        if request.program.parent != self._stand_ins:
            return GO_ON_UNWATCHED
        compiler = natives.host_compiler(_STAND_INS.get(command.dialect, ("c++", "g++", "clang++")))
        foreign = {option.words for option in command.of(Kind.REPLACED, Kind.NVCC)}
        words: list[str] = []
        for flag in read(request.args, syntax_of(command.dialect)):
            if flag.plain in foreign or any(flag.matches(family.vocabulary.remarks) for family in FAMILIES):
                continue
            meant = [item for each in flag.held or [flag] for item in translated(each.plain, GCC) or ()]
            words += flag.words if meant == [each.plain for each in flag.held or [flag]] else itertools.chain(*meant)
        return become([compiler, *words])

    def _compile(self, request: Request, command: Command, source: Option) -> None:
        name = command.output_for(source)
        output = self._output(command, name)
        self._write_dependencies(command, name)
        if _is_header(source):
            return  # a precompiled header would hide the edits of a trial; without it the header itself is read
        if not is_fortran(source.words[0]) and self.background.accepts(request, output):
            _placeholder(output)
            self.background.start(output, lambda: self.ledger.compile(command, source, output))
        else:
            self.background.wait()
            self.ledger.compile(command, source, output)

    def _combine(self, command: Command) -> None:
        if command.mode is Mode.ASSEMBLY:
            for source in command.of(Kind.SOURCE):
                language = self._tools.language(command, source, b"")
                text = self._tools.compile(command, source, language, ["-S"])[2]
                deliver(text, self._output(command, command.output_for(source, ".s")))
            return
        defaults = {Mode.DEVICE_LINK: "a_dlink.o", Mode.ARCHIVE: "a.a"}
        output = self._output(command, command.output or defaults.get(command.mode, "a.out"))
        if command.mode is Mode.LINK:
            self._write_dependencies(command, command.output or "a.out")
            self.ledger.link(command, output)
        elif command.mode is Mode.MERGE:
            whole = ("--whole-archive",) if any("-whole-archive" in o.text for o in command.options) else ()
            self.ledger.publish(self.ledger.bundle(self.ledger.parts(command), "merged.o", whole), output)
        elif command.mode is Mode.ARCHIVE:
            parts = self.ledger.parts(command)
            for part in parts:
                self.ledger.publish(part, self._tools.runner.folder("member") / "member.o")
            output.unlink(missing_ok=True)
            self._tools.call([self._tools.tool("ar"), "qcs", output, *(part.path for part in parts)])
        else:
            # The side's compiler links device code when it links the program, so this step needs no content.
            bare = dataclasses.replace(command, options=[], dialect=Dialect.C)
            empty = self._tools.compile(bare, Option(Kind.SOURCE, (os.devnull, "c")), Language.C)[2]
            self.ledger.publish(Bundle(empty, ()), output)

    def _output(self, command: Command, name: str) -> Path:
        return self._mirror.writable(command.cwd / name)

    def _write_dependencies(self, command: Command, output: str) -> None:
        """The build runs once, so it needs the file and not its content."""
        if command.dependencies is not None:
            path = self._output(command, command.dependencies or str(Path(output).with_suffix(".d")))
            path.write_bytes(os.fsencode((command.target or output).replace(" ", "\\ ") + ":\n"))


def _placeholder(output: Path) -> None:
    output.unlink(missing_ok=True)
    output.touch()


def _is_header(source: Option) -> bool:
    name, language = source.words
    return language.endswith("-header") or (not language and Path(name).suffix in HEADER_SUFFIXES)


def _search_paths(env: Mapping[str, str]) -> list[Option]:
    """Flags for the folders that the build added to the compiler's environment."""
    options = []
    for name, flag in _SEARCH_PATHS.items():
        inherited = os.environ.get(name, "").split(":")
        for folder in env.get(name, "").split(":"):
            if folder and folder not in inherited:
                options.append(classify(flag + folder) if len(flag) == 2 else classify(flag, folder))
    if folders := env.get("LD_RUN_PATH"):
        options.append(Option(Kind.LINKER, (f"-rpath={folders}",)))
    return options
