"""A project that its own build has built, ready to be rebuilt in part."""

import contextlib
import dataclasses
import itertools
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ciel.capture import libraries
from ciel.capture.launch import Launch
from ciel.capture.ledger import Ledger, fingerprint
from ciel.capture.mirror import Mirror
from ciel.capture.options import Option
from ciel.capture.own import leading_configuration
from ciel.capture.products import Bundle, Foreign, Library, Link, Object, Part, make_bundle, make_link, walk
from ciel.capture.reach import is_code
from ciel.capture.recorder import intercepting
from ciel.capture.tools import Tools
from ciel.errors import BuildError, CielError
from ciel.program.build import Program
from ciel.program.job import Job
from ciel.program.running import merged
from ciel.program.side import Side
from ciel.program.workspace import Workspace
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.fortran import Modules
from ciel.toolchain.unit import Language, Unit


def listed(names: Iterable[str], most: int = 6) -> str:
    ordered = sorted(set(names))
    return ", ".join(ordered[:most]) + (f" and {len(ordered) - most} more" if len(ordered) > most else "")


class CapturedBuild:
    """`compilers` are the names of the project's own, which the configuration replaced."""

    def __init__(
        self,
        job: Job,
        side: Side,
        tools: Tools,
        mirror: Mirror,
        ledger: Ledger,
        compilers: Iterable[str],
        notes: Iterable[str],
    ) -> None:
        self.root = mirror.root
        self._tools, self._mirror, self._runner = tools, mirror, tools.runner
        binaries = _find_binaries(mirror, ledger)
        if not binaries:
            raise CielError("the build left no executable or shared library; make it link one")
        mirror.restore_leftovers()
        launch = Launch(side.run, job.args, mirror, binaries)
        start, self._links = launch.start, launch.used()
        parts = list(walk([part for link in self._links for part in link.parts]))
        self._objects = _by_key([part for part in parts if isinstance(part, Object)], ledger.objects, mirror)
        if not self._objects:
            raise CielError("the program holds nothing that the build compiled; try a build command that cleans first")
        self._lost = self._with_rewritten_headers()
        self._lost |= {key for key, made in self._objects.items() if not _restore_source(made, mirror)}
        for made in (*self._objects.values(), *ledger.objects):
            _restore_modules(made, mirror)
        self.units: Sequence[Unit] = [self._unit(key, made) for key, made in self._objects.items()]
        self.objects: Mapping[str, Path] = {key: made.path for key, made in self._objects.items()}
        self.link_flags: Sequence[str] = [word for link in self._links for word in _link_words(link)]
        used = [made.compiler for made in self._objects.values()]
        configuration = leading_configuration(used) if tools.own else tools.configuration
        self.compiler = tools.compiler(configuration, {made.unit.language for made in self._objects.values()})
        self.notes: Sequence[str] = [*self._notes(compilers, parts), *notes]

        self._places = {mirror.original(str(path)): link for path, link in binaries.items()}
        self._libraries = self._runner.folder("libraries")
        self._overlay = {mirror.original(str(path)): self._take(path, link) for path, link in binaries.items()}
        env = merged(configuration.env, self.compiler.emulation, start.env)
        if launch.may_build:
            env = merged(env, intercepting(libraries.interceptor(self._runner, tools.cache), Path(os.devnull)))
        for link in self._links:
            link.cwd.mkdir(parents=True, exist_ok=True)
        self.workspace = Workspace(job.folder, self._runner, built=mirror.base, absent=job.rules.output_names)
        self.workspace.inputs.add(map(str, mirror.binaries))
        self.plain = Program(start.command, self._overlay, env)

    def compile(
        self, unit: Unit, source: Path | None = None, extra: Sequence[str] = (), modules: Path | None = None
    ) -> Path:
        if unit.key in self._lost:
            raise BuildError(f"cannot compile {unit.key} again, since the build overwrote it or a header of it", "")
        return self.compiler_of(unit).compile(unit, source, extra, Modules([modules] if modules else (), modules))

    def compiler_of(self, unit: Unit) -> Compiler:
        return self._objects[unit.key].compiler

    def link(self, replaced: Mapping[str, Path], added: Sequence[Path] = (), extra: Sequence[str] = ()) -> Program:
        """With nothing replaced, everything is linked anew."""
        folder = self._runner.folder("program")
        changed: dict[Part, Path] = {self._objects[key]: path for key, path in replaced.items()}
        causes = frozenset(changed)
        linked: dict[Link, Path] = {}
        seen: set[Part] = set()

        def place(name: str) -> Path:
            path = folder / str(len(changed) + len(linked)) / name
            path.parent.mkdir()
            return path

        def update(part: Part) -> None:
            if part in seen:
                return
            seen.add(part)
            if isinstance(part, Bundle):
                for member in part.parts:
                    update(member)
                if any(member in changed for member in part.parts):
                    changed[part] = place(part.path.name)
                    make_bundle(part, changed[part], changed, self._tools)
            elif isinstance(part, Library) and (library := relink(part.link)):
                changed[part] = place(part.path.name)
                os.link(library, changed[part])

        def relink(link: Link) -> Path | None:
            # An executable gets `extra` even when only a plug-in changed, since a sanitizer must be loaded first.
            wanted = not causes or not causes.isdisjoint(link.contents) or (extra and not link.shared)
            if wanted and link not in linked:
                for part in link.parts:
                    if isinstance(part, Bundle | Library):
                        update(part)
                linked[link] = place(link.path.name)
                search = ["-Xlinker", f"-rpath-link={self._libraries}"]
                # Ciel's Fortran modules need Fortran's library.
                own = [path for path in added if link.fortran or not path.with_suffix(".mod").exists()]
                make_link(link, linked[link], changed, self._tools, own, [*extra, *search])
            return linked.get(link)

        try:
            for link in self._links:
                relink(link)
        except BuildError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        overlay = dict(self._overlay)
        for name, link in self._places.items():
            if link in linked:
                # As old as the plain one, so that a `make run` finds nothing to do.
                os.utime(linked[link], ns=(overlay[name].stat().st_mtime_ns,) * 2)
                overlay[name] = linked[link]
        return dataclasses.replace(self.plain, overlay=overlay, products=folder)

    def _with_rewritten_headers(self) -> set[str]:
        """The units that include a file which the build changed after compiling them."""
        files = (Path(folder, name) for folder, _, names in os.walk(self._mirror.base) for name in names)
        headers = {path: path.stat().st_ctime_ns for path in files if is_code(path.name) and not path.is_symlink()}

        def includes_one(key: str) -> bool:
            made = self._objects[key]
            compiled = made.path.stat().st_mtime_ns
            if not any(compiled < changed for changed in headers.values()):
                return False
            rule = self._runner.folder("includes") / "rule"
            rule.touch()
            with contextlib.suppress(BuildError):
                made.compiler.compile(made.unit, extra=["-M", "-MF", str(rule)])
            words = re.findall(r"(?:\\ |\S)+", os.fsdecode(rule.read_bytes()))
            included = (Path(os.path.realpath(made.unit.cwd / word.replace("\\ ", " "))) for word in words)
            source = made.unit.source.resolve()  # its text is known
            return any(compiled < headers.get(path, 0) for path in included if path != source)

        keys = [key for key, made in self._objects.items() if not made.fortran]
        return set(itertools.compress(keys, self._runner.map(includes_one, keys)))

    def _unit(self, key: str, made: Object) -> Unit:
        language = Language.OTHER if key in self._lost else made.unit.language
        return dataclasses.replace(made.unit, key=key, language=language)

    def _take(self, path: Path, link: Link) -> Path:
        """Move a binary out of the layer, so that nothing can lead a trial to the plain one."""
        kept = self._runner.folder("plain") / path.name
        path.rename(kept)
        if link.shared:
            aliases = [entry.name for entry in path.parent.iterdir() if entry.is_symlink() and entry.resolve() == path]
            for name in (path.name, *aliases):
                if not (self._libraries / name).exists():
                    os.link(kept, self._libraries / name)
        return kept

    def _notes(self, compilers: Iterable[str], parts: Sequence[Part]) -> Iterable[str]:
        side, objects = self.compiler.configuration.text, self._objects
        steps: list[Object | Link] = [*objects.values(), *self._links]
        flags = " ".join(dict.fromkeys(flag for step in steps for flag in step.replaced))
        if not self._tools.own:
            yield f"{side!r} replaced the project's {listed(compilers)}" + (f" and its flags {flags}" if flags else "")
        elif others := {made.compiler.configuration.text for made in objects.values()} - {side}:
            yield f"Beside {side!r}, the project's build compiles with {listed(map(repr, others))}"
        if self._tools.refused:
            yield f"Left out under {side!r} as unknown to its compilers: {' '.join(sorted(self._tools.refused))}"
        kept = {key: [flag for flag in made.replaced if flag in made.unit.flags] for key, made in objects.items()}
        if needy := [key for key, needed in kept.items() if needed]:
            yield f"{listed(needy)} kept the project's {' '.join(kept[needy[0]])}, and cannot be compiled without"
        if foreign := [*(part.name for part in parts if isinstance(part, Foreign)), *self._mirror.prebuilt]:
            yield f"Linked as found, and not searched: {listed(foreign)}"
        if self._lost:
            yield f"Overwritten by the build after it was compiled, and searched only as a whole: {listed(self._lost)}"


def _find_binaries(mirror: Mirror, ledger: Ledger) -> dict[Path, Link]:
    binaries = {}
    for folder, _, names in sorted(os.walk(mirror.base)):
        for path in (Path(folder, name) for name in sorted(names)):
            is_new = not path.is_symlink() and path.is_file() and path.stat().st_mtime >= mirror.started - 2
            if is_new and (link := ledger.link_of(path)):
                binaries[path] = link
    return binaries


def _link_words(link: Link) -> Iterable[str]:
    """An object that Ciel did not compile stands as its digest."""
    yield from link.configuration.flags
    yield from (part.text for part in link.parts if isinstance(part, Option))
    yield from sorted(fingerprint(part.path.read_bytes()).hex() for part in link.contents if isinstance(part, Foreign))


def _by_key(objects: Sequence[Object], history: Sequence[Object], mirror: Mirror) -> dict[str, Object]:
    """A key is the source's name, with a number for its later compilations. The order of a parallel build, which
    differs between the sides, decides only between commands that are the same."""
    order = {made: n for n, made in enumerate(history)}
    names = {made: mirror.name(made.unit.source) for made in objects}
    counts: Counter[str] = Counter()
    keyed = {}
    for made in sorted(objects, key=lambda made: (names[made], made.command, order[made])):
        counts[name := names[made]] += 1
        keyed[name if counts[name] == 1 else f"{name}#{counts[name]}"] = made
    return keyed


def _restore_modules(made: Object, mirror: Mirror) -> None:
    """Bring back the Fortran module files that the build deleted, as `make` does with those it takes for steps."""
    for module in made.modules:
        if not module.exists() and mirror.may_write(module):
            module.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(made.path.with_name(module.name), module)


def _restore_source(made: Object, mirror: Mirror) -> bool:
    """Bring back a generated source that the build deleted. False if another text has taken its place."""
    source = made.unit.source
    if not source.exists() and mirror.may_write(source):
        source.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(made.path.with_name("source"), source)
        os.utime(source, (mirror.started, mirror.started))
    return source.exists() and fingerprint(source.read_bytes()) == made.text
