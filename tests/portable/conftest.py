import subprocess

import pytest

from ciel import portable
from ciel.toolchain.compiler import toolkit_folder


class HostBuilder:
    """Builds programs the way the package's docstring prescribes."""

    def __init__(self, folder, runtime):
        self.folder, self.runtime = folder, runtime
        self.toolkit = toolkit_folder()

    def write(self, name, text):
        path = self.folder / name
        path.write_bytes(text.encode("latin-1"))
        return path

    def call(self, *command):
        done = subprocess.run(command, capture_output=True, check=False, timeout=60)
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace"))
        return done.stdout

    def preprocess(self, source, compiler=("gcc",)):
        flags = [*portable.host_flags(source.suffix == ".hip"), *portable.library_flags(self.toolkit)]
        return self.call(*compiler, "-x", "c++", *flags, "-E", source)

    def translate(self, preprocessed, compiler):
        return portable.prepare(preprocessed, self.folder, is_clang="clang" in compiler[0])

    def build(self, *sources, compiler=("gcc",)):
        objects = [self.folder / f"{source.name}.o" for source in sources]
        for source, target in zip(sources, objects, strict=True):
            if source.suffix in (".cu", ".hip"):
                text = target.with_suffix(".ii")
                code, flags = self.translate(self.preprocess(source, compiler), compiler)
                text.write_bytes(code)
                self.call(*compiler, *flags, "-x", "c++-cpp-output", "-c", text, "-o", target)
            else:
                self.call(*compiler, *portable.include_flags(), "-c", source, "-o", target)
        program = self.folder / "program"
        self.call(*compiler, *objects, self.runtime, "-lstdc++", "-lm", "-o", program)
        return program

    def output(self, *sources, compiler=("gcc",)):
        return self.call(self.build(*sources, compiler=compiler)).decode("latin-1")


@pytest.fixture(scope="session")
def runtime_object(tmp_path_factory):
    target = tmp_path_factory.mktemp("runtime") / "runtime.o"
    subprocess.run(["gcc", "-O1", "-fPIC", "-Wall", "-Werror", "-c", portable.RUNTIME, "-o", target], check=True)
    return target


@pytest.fixture
def host(tmp_path, runtime_object):
    return HostBuilder(tmp_path, runtime_object)
