"""Running the programs of a cross compiler, such as `aarch64-linux-gnu-gcc` on x86-64.

The tracer of `sandbox` does what the kernel's binfmt_misc would: wherever a run executes a file for another
architecture, it starts the emulator that `CIEL_EMULATOR` names. So run commands, scripts and `mpirun` need no change.
"""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

EMULATOR, SYSROOT = "CIEL_EMULATOR", "QEMU_LD_PREFIX"
_QEMU_NAMES = {"powerpc64le": "ppc64le", "powerpc64": "ppc64", "powerpc": "ppc", "arm64": "aarch64", "amd64": "x86_64"}
_MACHINE = slice(18, 20)
"""Where an ELF file names its architecture."""


def qemu_name(target: str) -> str:
    """The architecture of a target triple, as qemu and `uname` spell it."""
    if re.fullmatch(r"i\d86", target):
        return "i386"
    return "arm" if target.startswith("armv") else _QEMU_NAMES.get(target, target)


def is_foreign(target: str) -> bool:
    """Whether this machine cannot run code for `target` by itself."""
    machine = qemu_name(os.uname().machine)
    return qemu_name(target) != machine and (qemu_name(target), machine) != ("i386", "x86_64")


def find_emulator(target: str) -> str | None:
    name = f"qemu-{qemu_name(target)}"
    return shutil.which(name) or shutil.which(f"{name}-static")


def is_registered(target: str) -> bool:
    """Whether the kernel starts an emulator by itself."""
    return Path(f"/proc/sys/fs/binfmt_misc/qemu-{qemu_name(target)}").exists()


def find_sysroot(ask: Callable[[str], str]) -> Path | None:
    """The folder that holds the target's `/lib`. `ask` gives the compiler's answer to one of its `-print` options."""
    named = Path(ask("-print-sysroot") or "/")
    if named.is_absolute() and named.resolve() != Path("/"):
        return named.resolve()
    library = Path(ask("-print-file-name=libc.so.6"))
    return library.parent.resolve().parent if library.is_absolute() else None


def with_own_preloads(env: Mapping[str, str], for_target: Path) -> dict[str, str]:
    """For an emulated run, in which both the emulator's loader and the program's would read `LD_PRELOAD`. Each gets
    the libraries that it can load. `for_target` is any file that was built for the target."""
    libraries = f"{os.environ.get('LD_PRELOAD', '')} {env.get('LD_PRELOAD', '')}".replace(":", " ").split()
    emulated = [name for name in libraries if _machine(Path(name)) in (b"", _machine(for_target))]
    settings = filter(
        None, (env.get("QEMU_SET_ENV", os.environ.get("QEMU_SET_ENV")), f"LD_PRELOAD={':'.join(emulated)}")
    )
    native = ":".join(name for name in libraries if name not in emulated)
    return {**env, "LD_PRELOAD": native, "QEMU_SET_ENV": ",".join(settings)}


def _machine(path: Path) -> bytes:
    """Empty for a name that only a loader can find."""
    try:
        with path.open("rb") as file:
            return file.read(_MACHINE.stop)[_MACHINE]
    except OSError:
        return b""
