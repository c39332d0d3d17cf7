"""The library that records a trace and the tool that reads one, compiled on first use."""

from pathlib import Path

from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import build_native, preloadable
from ciel.toolchain.process import Runner

_NATIVE = Path(__file__).with_name("native")
# The recorder may use no vector register, which rules out the calls of memset that a compiler writes by itself.
_RECORDER_FLAGS = ("-O2", "-ffreestanding", "-mgeneral-regs-only", "-fno-stack-protector", "-pthread", "-ldl")


def recorder(runner: Runner, cache: Cache) -> Path:
    return preloadable("recorder", [_NATIVE / "loader.c", _NATIVE / "recorder.c"], _RECORDER_FLAGS, runner, cache)


def stream_tool(runner: Runner, cache: Cache) -> Path:
    sources = [_NATIVE / name for name in ("stream.c", "fold.c", "compare.c")]
    return build_native("stream", sources, ["-O2"], runner, cache)
