"""What this machine offers Ciel."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument.promotion import promotion_runtime
from ciel.promote.promotion import HEADER
from ciel.source.parse import parse
from ciel.toolchain.cache import Cache, cache_folder
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.gpu import has_amd_gpu, nvidia_gpu
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit

_NATIVE = Path(__file__).with_name("native")
_COMPILERS = {
    "gcc": Language.C,
    "g++": Language.CUDA,
    "clang": Language.C,
    "gfortran": Language.FORTRAN,
    "nvcc": Language.CUDA,
    "hipcc": Language.HIP,
}
_SAMPLES = {Language.C: "checkup.c", Language.FORTRAN: "checkup.f90"}


@dataclass(frozen=True)
class Check:
    name: str
    role: str
    state: str
    """`ok`, `absent` or `broken`."""
    detail: str


def check_machine() -> list[Check]:
    with Runner() as runner:
        compilers = runner.map(lambda name: _compiler(name, runner), _COMPILERS)
    nvidia = nvidia_gpu()
    none = "none; a host compiler runs kernels on the CPU"
    return [
        _parser(),
        *compilers,
        Check(
            "NVIDIA GPU",
            "gpu",
            "ok" if nvidia else "absent",
            f"{nvidia.name}, {nvidia.architecture}" if nvidia else none,
        ),
        Check("AMD GPU", "gpu", *(("ok", "/dev/kfd is open to you") if has_amd_gpu() else ("absent", none))),
        _cache(),
    ]


def _parser() -> Check:
    try:
        parsed = parse(_NATIVE / "checkup.c", ["-x", "c"], _NATIVE, is_c=True)
    except (CielError, OSError) as error:
        return Check("libclang", "parser", "broken", str(error))
    if parsed.errors or not parsed.sites:
        return Check("libclang", "parser", "broken", "; ".join(parsed.errors) or "it sees no site in a sample")
    return Check("libclang", "parser", "ok", "reads sources")


def _newest(name: str) -> str | None:
    """Distributions often install only a numbered `clang-22`."""
    numbered = (path.name for folder in os.get_exec_path() for path in Path(folder).glob(f"{name}-[0-9]*"))
    versions = {int(found[1]): found[0] for item in numbered if (found := re.fullmatch(r".*?-(\d+)", item))}
    return name if shutil.which(name) else versions[max(versions)] if versions else None


def _compiler(name: str, runner: Runner) -> Check:
    if not (found := _newest(name)):
        return Check(name, "compiler", "absent", "not on the PATH")
    language, program = _COMPILERS[name], runner.folder("checkup") / "program"
    try:
        configuration = Configuration.parse(
            f"{found} --offload-arch=gfx90a" if name == "hipcc" and not has_amd_gpu() else found
        )
        compiler = Compiler(configuration, [language], runner, Cache())
        unit = Unit("", _SAMPLES.get(language, "checkup.cu"), _NATIVE, language)
        compiler.link(
            [compiler.compile(unit, extra=["-include", str(HEADER)]), promotion_runtime(compiler)], program, _NATIVE
        )
        version = configuration.version(runner)
    except CielError as error:
        return Check(found, "compiler", "broken", str(error))
    try:
        compiler.require_gpu()
    except CielError:
        return Check(found, "GPU compiler", "ok", f"{version}; builds, but there is no GPU to run on")
    run = runner.run([program], timeout=60)
    if not run.ok:
        return Check(found, "compiler", "broken", f"{version}; a sample program {run.describe()} {run.errors.strip()}")
    return Check(found, "compiler", "ok", version)


def _cache() -> Check:
    folder = cache_folder()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return Check("cache", "cache", "ok", str(folder))
    return Check("cache", "cache", "broken", f"{folder} cannot be written, which costs time; set CIEL_CACHE_DIR")
