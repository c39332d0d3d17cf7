"""Takes a HIP unit apart into device assembly, and puts edited assembly back into an object."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from ciel.errors import BuildError, CielError
from ciel.program.build import Build, Program
from ciel.toolchain.cache import digest
from ciel.toolchain.process import BUILD_TIMEOUT, Runner
from ciel.toolchain.sandbox import run_contained
from ciel.toolchain.unit import Unit
from native_detectors.amd import gcn
from native_detectors.amd.assembly import Listing

K = TypeVar("K")

_ASSEMBLER_FLAGS = re.compile(r"-mcode-object-version=.*|-m(no-)?(wavefrontsize64|cumode|tgsplit)")


class TrappingBuild:
    """A program as one listing for each unit and target, which can be linked again with some of them edited."""

    def __init__(self, build: Build, runner: Runner) -> None:
        self._build, self._device = build, DeviceBuild(build, runner)
        units = [unit for unit in build.units if unit.language.has_kernels]
        assemblies = dict(zip(units, runner.map(self._device.assembly, units), strict=True))
        self._parts = [(unit, target) for unit in units for target in assemblies[unit]]
        self.listings = [Listing(assemblies[unit][target], gcn.Gcn()) for unit, target in self._parts]
        self.targets = {target for _, target in self._parts if all(target in own for own in assemblies.values())}
        """Those that every unit is built for."""
        self.code_objects: dict[int, Path] = {}
        """The latest of each listing."""
        self._objects: dict[str, Path] = {}

    def link(self, changed: Mapping[int, str]) -> Program:
        """`changed` is new assembly, by the number of its listing. The first call must give all of them."""
        for number, text in changed.items():
            _replace(self.code_objects, number, self._device.code_object(*self._parts[number], text))
        for unit in dict.fromkeys(self._parts[number][0] for number in changed):
            own = {target: self.code_objects[n] for n, (owner, target) in enumerate(self._parts) if owner == unit}
            _replace(self._objects, unit.key, self._device.host_object(unit, own))
        return self._build.link(self._objects)


class DeviceBuild:
    """Uses the assembler, linker and bundler that the configuration's hipcc would use itself."""

    def __init__(self, build: Build, runner: Runner) -> None:
        self._build, self._runner = build, runner
        self._configuration = configuration = build.compiler.configuration
        flags = {*configuration.flags, *(flag for unit in build.units for flag in unit.flags)}
        if "-fgpu-rdc" in flags:
            raise CielError("with -fgpu-rdc, kernels get their machine code only at the link; build without it")
        empty = runner.folder("amd") / "empty.hip"
        empty.touch()
        plan = self._call([configuration.compiler, *configuration.flags, "-###", "-x", "hip", "-c", empty])
        steps = [shlex.split(line) for line in plan.splitlines() if line.startswith(' "')]
        clang = next((Path(step[0]) for step in steps if "-cc1" in step), None)
        bundling = next((step for step in steps if "clang-offload-bundler" in Path(step[0]).name), None)
        linker = next((step[0] for step in steps if "lld" in Path(step[0]).name), None)
        if not (clang and bundling and linker):
            raise CielError(
                f"{configuration.text!r} does not build kernels with clang, lld and clang-offload-bundler; "
                "name AMD's hipcc, with --no-offload-new-driver if it has that option"
            )
        self._clang, self._linker, self._bundler = clang, linker, bundling[0]
        targets = next(word for word in bundling if word.startswith("-targets=")).partition("=")[2].split(",")
        self._host = next(target for target in targets if target.startswith("host-"))
        self._device_prefix = next(target for target in targets if "gfx" in target).partition("gfx")[0]

    def assembly(self, unit: Unit) -> dict[str, str]:
        """After optimisation, for each target."""
        has_lines = any(re.fullmatch(r"-g(gdb)?[1-3]?", flag) for flag in (*self._configuration.flags, *unit.flags))
        flags = ["-S", "--cuda-device-only", "--gpu-bundle-output", _identity(unit)]
        flags += [] if has_lines else ["-gline-tables-only"]
        found = gcn.by_target(self._build.compile(unit, extra=flags).read_text(encoding="latin-1"))
        if not found:
            raise CielError(f"{self._configuration.text!r} made no AMD assembly of {unit.spelled}; give --offload-arch")
        for target, text in found.items():
            if why := gcn.why_unsupported(target, text):
                raise CielError(f"cannot enable traps in {unit.spelled}: {why}")
        return found

    def code_object(self, unit: Unit, target: str, assembly: str) -> Path:
        source = self._runner.folder("amd") / "kernels.s"
        source.write_text(assembly, encoding="latin-1")
        assembled, linked = source.with_suffix(".o"), source.with_suffix(".hsaco")
        flags = filter(_ASSEMBLER_FLAGS.fullmatch, (*self._configuration.flags, *unit.flags))
        assembler = [str(self._clang), "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", *flags]
        self._call([*assembler, "-c", source, "-o", assembled])
        self._call([self._linker, "-flavor", "gnu", "--no-undefined", "-shared", assembled, "-o", linked])
        source.unlink()
        assembled.unlink()
        return linked

    def host_object(self, unit: Unit, code_objects: Mapping[str, Path]) -> Path:
        bundle = self._runner.folder("amd") / "kernels.hipfb"
        targets = ",".join([self._host, *(self._device_prefix + target for target in code_objects)])
        inputs = [f"-input={path}" for path in ("/dev/null", *code_objects.values())]
        self._call(
            [self._bundler, "-type=o", "-bundle-align=4096", f"-targets={targets}", *inputs, f"-output={bundle}"]
        )
        flags = ["--cuda-host-only", _identity(unit), "-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(bundle)]
        made = self._build.compile(unit, extra=flags)
        bundle.unlink()
        return made

    def _call(self, command: Sequence[str | Path]) -> str:
        finished = run_contained(
            self._runner, command, cwd=self._build.root, env=self._configuration.env, timeout=BUILD_TIMEOUT
        )
        if not finished.ok:
            raise BuildError(f"{Path(command[0]).name} failed while Ciel enabled traps in the kernels", finished.errors)
        return finished.errors


def _identity(unit: Unit) -> str:
    """The names of static kernels and device variables hold a hash of the command line, unless this is given."""
    return f"-cuid={digest(unit.key)}"


def _replace(files: dict[K, Path], key: K, path: Path) -> None:
    """Keeps the scratch folder from growing with the number of runs."""
    if key in files:
        files[key].unlink()
    files[key] = path
