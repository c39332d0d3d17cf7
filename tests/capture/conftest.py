import textwrap

import pytest

from ciel.capture import capture
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain.cache import Cache
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner

MAIN = '#include <stdio.h>\nint value(void);\nint main(void) { printf("%d\\n", value()); return 0; }\n'
VALUE = "#ifndef V\n#define V 1\n#endif\nint value(void) { return V; }\n"


class Project:
    """A folder that holds main.c, which prints what value.c returns."""

    def __init__(self, top, runner):
        self.top, self.folder, self.runner = top, top / "project", runner
        self.write({"main.c": MAIN, "value.c": VALUE})

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n").replace("»", "\t"))
            if text.startswith("#!"):
                path.chmod(0o755)

    def shell(self, command):
        finished = self.runner.run(["sh", "-c", command], cwd=self.folder)
        assert finished.ok, finished.errors

    def state(self):
        files = (path for path in self.top.rglob("*"))
        return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in files}

    def capture(self, build, run="./app", side="gcc -O0", **options):
        spec = Side("bad", Configuration.parse(side), build, options.pop("compile_commands", None), run)
        job = Job(self.folder, (spec,), **options)
        before = self.state()
        try:
            return capture(job, spec, self.runner, Cache())
        finally:
            assert self.state() == before

    def run(self, build, program=None):
        program = program or build.plain
        with build.workspace.view(program.overlay) as view:
            return view.run(program.command, program.env, timeout=60)

    def output(self, build, program=None):
        finished = self.run(build, program)
        assert finished.ok, finished.errors
        return finished.stdout.decode().split()

    def trial(self, build, key="value.c", value=7):
        """The program with one unit compiled again, with V set."""
        unit = next(unit for unit in build.units if unit.key == key)
        return build.link({key: build.compile(unit, extra=["-UV", f"-DV={value}"])})

    def check(self, build, key="value.c", plain=("1",), changed=("7",)):
        trial = self.trial(build, key)
        assert self.output(build) == list(plain)
        assert self.output(build, trial) == list(changed)
        assert self.output(build) == list(plain)


@pytest.fixture
def project(tmp_path):
    with Runner(2) as runner:
        yield Project(tmp_path, runner)
