"""AMD's GPUs from gfx9 to gfx11.

Where the facts come from:
- MODE's fields and the registers' numbers: `ModeRegisterMasks` and `Hwreg::Id` in LLVM's AMDGPU back end.
- DX10_CLAMP, and the message that frees the vector registers: AMD's RDNA3 instruction set guide.
- TRAPSTS's fields: `sq_wave_trapsts_excp_*` in ROCdbgapi. Its name in rocgdb: LLNL's FloatGuard.
- The wait states: `checkSetRegHazards` and `checkGetRegHazards` in LLVM's `GCNHazardRecognizer`.
- That the traps arrive as SIGFPE: the handling of `AMD_DBGAPI_WAVE_STOP_REASON_*` in gdb.
"""

import re
from collections.abc import Sequence

from native_detectors.amd.machine import Cause

_EXCP_EN = "hwreg(HW_REG_MODE, 12, 7)"
# Kernels start with this bit set, which suppresses every exception. It also makes `clamp` turn a NaN into zero, and the
# compiler counts on that when it folds fmin(fmax(x, 0), 1) into the instruction that computes x.
_DX10_CLAMP = "hwreg(HW_REG_MODE, 8, 1)"
_OUR_MODE_BITS = {8, *range(12, 19)}
_MODE_WRITE = re.compile(r"^\s+s_setreg\w* hwreg\(HW_REG_(?:WAVE_)?MODE(?:, (\d+), (\d+))?\)", re.M)
_EXCP = "hwreg(HW_REG_TRAPSTS, 0, 7)"
# Two wait states, which must lie between a write of a hardware register and its next use, ours or the compiler's.
_SETTLE = "s_nop 1"
_TARGET = re.compile(r'^\s*\.amdgcn_target\s+"[^"]*?(gfx[^"]+)"', re.M)
_KNOWN = re.compile(r"gfx(9[0-9a-f]{2}|10[0-9a-f]{2}|11[05][0-9a-f]|(9|10|11)(-\d)?-generic)(:.*)?")
_BUNDLED = re.compile(r"__CLANG_OFFLOAD_BUNDLE____START__[^\n]*\n(.*?)^. __CLANG_OFFLOAD_BUNDLE____END__", re.S | re.M)
_FLOAT = re.compile(r"_(bf16|f16|f32|f64)")
_FORMATS = {"bf16": "bfloat16", "f16": "half", "f32": "float", "f64": "double"}


class Gcn:
    status_register = "$trapsts"
    fence = ("s_nop 7",) * 8

    def entries(self, assembly: str) -> set[str]:
        return set(re.findall(r"^\s*\.amdhsa_kernel\s+(\S+)", assembly, re.M))

    def enable(self, causes: Cause) -> Sequence[str]:
        # TRAPSTS also collects the exceptions that are not enabled.
        return (*_write(_DX10_CLAMP, 0), *_write(_EXCP, 0), *_write(_EXCP_EN, causes.value), _SETTLE)

    def shield(self, instruction: str) -> tuple[Sequence[str], Sequence[str]] | None:
        if not (self.can_raise(instruction) and "clamp" in instruction.split()):
            return None
        # The fence lets the trap of an earlier instruction arrive while it still can.
        return (*self.fence, *_write(_DX10_CLAMP, 1), _SETTLE), (*_write(_DX10_CLAMP, 0), _SETTLE)

    def can_raise(self, instruction: str) -> bool:
        """Integer division is among these: it goes through `v_rcp_iflag_f32`."""
        return self.format_of(instruction) is not None

    def jumps(self, instruction: str) -> bool:
        return instruction.startswith(("s_branch", "s_cbranch", "s_setpc", "s_swappc", "s_call", "s_endpgm"))

    def ends(self, instruction: str) -> bool:
        return instruction.startswith(("s_endpgm", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"))

    def format_of(self, instruction: str) -> str | None:
        """A conversion names its result first. gfx11 issues two operations as `A :: B`, and gfx115x has scalar ones."""
        for operation in instruction.split(" :: "):
            mnemonic = operation.partition(" ")[0]
            match = _FLOAT.search(mnemonic)
            if match and mnemonic.startswith(("v_", "s_")):
                return _FORMATS[match[1]]
        return None


def _write(field: str, value: int) -> tuple[str, str]:
    return _SETTLE, f"s_setreg_imm32_b32 {field}, {value:#x}"


def by_target(output: str) -> dict[str, str]:
    """The assembly for each target, such as `gfx90a:xnack-`. For several, the compiler writes a bundle."""
    parts = _BUNDLED.findall(output) or [output]
    return {match[1]: part for part in parts if (match := _TARGET.search(part))}


def why_unsupported(target: str, assembly: str) -> str | None:
    if not _KNOWN.fullmatch(target):
        return f"Ciel knows the exception registers of gfx9, gfx10, gfx110x and gfx115x, and this is {target}"
    if re.search(r"\.amdhsa_user_sgpr_kernarg_preload_length\s+[1-9]", assembly):
        return "a kernel with preloaded arguments skips its first instructions; build without that option"
    if re.search(r"\.amdhsa_dx10_clamp\s+0", assembly):
        return "a kernel is built with DX10 clamping off, and Ciel would change its results; build with the default"
    for write in _MODE_WRITE.finditer(assembly):
        first, width = int(write[1] or 0), int(write[2] or 32)
        if not _OUR_MODE_BITS.isdisjoint(range(first, first + width)):
            return "a kernel sets the floating-point environment itself, which could turn the traps off"
    return None
