import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from ciel.instrument.copies import copy_unit
from ciel.instrument.reading import Reader, View
from ciel.promote.promotion import HEADER, RUNTIME, RUNTIME_FLAGS, Strength, header_parts, promotion_edits
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Unit, language_of

PROGRAMS = Path(__file__).with_name("programs")


@dataclass
class Bench:
    """Builds one source under one configuration, plainly or with sites promoted, as a trial does."""

    runner: Runner
    reader: Reader
    compiler: Compiler
    unit: Unit

    @property
    def parsed(self):
        view = View(self.unit, self.compiler, self.unit.cwd)
        parsed = self.reader.read(view, f"{self.compiler.configuration.text} {self.unit.source}").parsed
        assert not parsed.errors
        return parsed

    def compile(self, strength=None, choose=lambda number, site: True):
        if strength is None:
            return self.compiler.compile(self.unit)
        parsed = self.parsed
        numbers = {site: n for n, site in enumerate(parsed.sites, 1) if choose(n, site)}
        edits = promotion_edits(parsed, numbers, Strength(strength))
        rewritten = copy_unit(parsed, edits, {name: name for name in parsed.files})
        folder = self.runner.folder("copy")
        defines = {f"-D{name}" for site in numbers for name in header_parts(site, Strength(strength))}
        flags = ["-w", *defines, "-include", str(HEADER)]
        unit = replace(self.unit, flags=()) if parsed.forced else self.unit
        return self.compiler.compile(unit, rewritten.write(folder), flags)

    def link(self, strength=None, **chosen):
        program = self.runner.folder("program") / "program"
        objects = [self.compile(strength, **chosen), self.compiler.support_object(RUNTIME, *RUNTIME_FLAGS)]
        self.compiler.link(objects, program, self.unit.cwd)
        return program

    def run(self, strength=None, env=None, **chosen):
        finished = self.runner.run([self.link(strength, **chosen)], env=env or {}, timeout=120)
        assert finished.ok, f"{finished.describe()}\n{finished.errors}"
        return finished.stdout.decode("latin-1").replace("-nan", "nan").replace("./", "").splitlines()


@pytest.fixture(scope="session")
def bench():
    with Runner(2) as runner:
        reader = Reader(runner)

        def make(source, configuration, *flags):
            if not shutil.which(tool := configuration.split()[0]):
                pytest.skip(f"{tool} is not installed")
            path = PROGRAMS / source
            unit = Unit(path.name, path.name, path.parent, language_of(path, path.read_bytes()), flags)
            return Bench(
                runner, reader, Compiler(Configuration.parse(configuration), [unit.language], runner, Cache()), unit
            )

        yield make
