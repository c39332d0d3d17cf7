"""The edited assembly goes through AMD's real assembler, linker and bundler. Nothing here runs a kernel."""

import itertools
import re
import struct
import subprocess

import pytest

from ciel.detect import amd
from ciel.errors import CielError
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from native_detectors.amd import gcn
from native_detectors.amd.assembly import Listing, marked
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.machine import Cause
from native_detectors.x86.image import Image

PROGRAM = """
    #include <hip/hip_runtime.h>
    static __global__ void roots(double *x) {
        x[threadIdx.x] = sqrt(x[threadIdx.x]);
    }
    template <class T> __global__ void shares(T *x, int n) {
        for (int i = 0; i < n; i++)
            x[i] = x[i + 1] / x[i + 2];
    }
    int main() {
        roots<<<1, 1>>>(nullptr);
        shares<int><<<1, 1>>>(nullptr, 1);
    }
"""
MODE, TRAPSTS = 1, 3


def register_writes(code):
    """The register, first bit, width and value of each s_setreg_imm32_b32, whose opcode differs in gfx9 and gfx10."""
    words = struct.unpack(f"<{len(code) // 4}I", code)
    for word, value in itertools.pairwise(words):
        if word >> 16 in (0xBA00, 0xBA80):
            yield word & 63, word >> 6 & 31, (word >> 11 & 31) + 1, value


def bundled(executable):
    """The code objects in an executable, by target."""
    _, start, size = Image(executable).sections[".hip_fatbin"]
    data, found, at = executable.read_bytes()[start : start + size], {}, 32
    assert data.startswith(b"__CLANG_OFFLOAD_BUNDLE__")
    for _ in range(struct.unpack_from("<Q", data, 24)[0]):
        offset, length, name_length = struct.unpack_from("<3Q", data, at)
        name, at = data[at + 24 : at + 24 + name_length].decode(), at + 24 + name_length
        if length:
            found[name.removeprefix("hipv4-amdgcn-amd-amdhsa--")] = data[offset : offset + length]
    return found


@pytest.mark.needs("hipcc", "llvm-objdump")
def test_the_linked_program_holds_the_traps_and_then_the_masks(write, tmp_path, monkeypatch):
    """In place of the GPU, a script reports a trap for as long as the program that was linked leaves it enabled."""
    folder, listings, runs = write("app.hip", PROGRAM), [], []
    write("Makefile", "app: app.hip\n\thipcc -c app.hip -o app.o\n\thipcc app.o -o app\n")
    configuration = Configuration.parse("hipcc -O2 --offload-arch=gfx90a --offload-arch=gfx1030")
    planted = {"v_rsq_f64": Cause.INVALID, "v_rcp_iflag_f32": Cause.INTEGER_DIVISION_BY_ZERO}

    def run(session, program):
        executable = next(iter(program.overlay.values()))
        runs.append({})
        for target, data in bundled(executable).items():
            (tmp_path / target).write_bytes(data)
            image = Image(tmp_path / target)
            address, offset, _ = image.sections[".text"]
            symbols = [symbol for symbol, _ in image.symbols(".symtab", ".strtab")]
            code = {s.name: data[s.address - address + offset :][: s.size] for s in symbols}
            runs[-1][target] = code
            assert len(image.functions) == 2
            for kernel in image.functions:
                assert kernel.name.encode() + b"\0" in executable.read_bytes().replace(data, b"")
                assert list(register_writes(code[kernel.name][:20])) == [(TRAPSTS, 0, 7, 0), (MODE, 12, 7, 0x5F)]
                assert {write[:3] for write in register_writes(code[kernel.name])} == {(TRAPSTS, 0, 7), (MODE, 12, 7)}
        for (mnemonic, cause), target in zip(planted.items(), ("gfx90a", "gfx1030"), strict=True):
            for name, code in runs[-1][target].items():
                place = marked(name)
                if place and mnemonic in str(listings[place[0]].instructions(place[1])):
                    enabled = [value for register, _, _, value in register_writes(code) if register == MODE]
                    if not enabled:
                        return Trap(cause, place)
                    assert enabled == [0x5F & ~cause.value, 0x5F]
        return End("exited", 0)

    monkeypatch.setattr(amd.Session, "run", run)
    monkeypatch.setattr(amd, "Listing", lambda *given: listings.append(Listing(*given)) or listings[-1])
    job = Job(folder, (Side("bad", configuration, build="make", run="./app 10"),))
    with Runner() as runner:
        build = amd.plain_build(job, runner)
        plain = bundled(next(iter(build.plain.overlay.values())))
        found = amd.trap_kernels(job, build, "rocgdb", runner)
    assert {(event.kind.value, event.file, event.line, event.format) for event in found.events} == {
        ("nan", "app.hip", 3, "double"),
        ("integer-division-by-zero", "app.hip", 7, None),
    }
    assert len(runs) == 5
    assert "not yet run on AMD hardware" in found.notes[0]
    for target, data in plain.items():
        (tmp_path / "plain").write_bytes(data)
        assert arithmetic(tmp_path / "plain", target) == arithmetic(tmp_path / target, target) != []


def arithmetic(path, target):
    listing = subprocess.check_output(["llvm-objdump", "-d", f"--mcpu={target}", path], text=True)
    return re.findall(r"^\s+(v_.*?)\s*//", listing, re.M)


LOOP = """\
\t.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
kernel: ; @kernel
.LBB0_1:
\ts_getpc_b64 s[4:5]
\ts_add_u32 s4, s4, table@rel32@lo+4
\tv_mul_f32_e32 v0, v0, v0 ; squared
\ts_cbranch_scc1 .LBB0_1
\ts_endpgm
helper:
\tv_add_f64 v[0:1], v[0:1], 1.0
\ts_setpc_b64 s[30:31]
\t.amdhsa_kernel kernel
\t.amdgpu_metadata
  amdhsa.kernels:
    v_mul_f32
\t.end_amdgpu_metadata
"""


def test_injection_only_adds_lines_and_keeps_them_out_of_loops_and_address_sums():
    listing = Listing(LOOP, gcn.Gcn())
    assert [listing.instructions(n) for n in range(len(listing.spans))] == [
        ["v_mul_f32_e32 v0, v0, v0"],
        [],
        ["v_add_f64 v[0:1], v[0:1], 1.0"],
    ]
    edited = listing.inject(0, fenced=True, masked={0: Cause.OVERFLOW})
    remaining = iter(edited.split("\n"))
    assert all(line in remaining for line in LOOP.split("\n"))
    assert "s_getpc_b64 s[4:5]\n\ts_add_u32" in edited
    assert edited.index("HW_REG_MODE") < edited.index(".LBB0_1:")
    assert "s_setreg" not in edited.partition("helper:")[2]


def test_targets_with_other_registers_are_refused():
    assert list(gcn.by_target(LOOP)) == ["gfx90a:xnack-"]
    assert not any(gcn.why_unsupported(name, "") for name in ("gfx90a:xnack-", "gfx942", "gfx1030", "gfx1100"))
    assert "gfx1200" in gcn.why_unsupported("gfx1200", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [("gcc", "needs AMD's compiler"), pytest.param("hipcc", "not yet run on AMD", marks=pytest.mark.needs("hipcc"))],
)
def test_what_is_missing_is_named(write, monkeypatch, text, message):
    monkeypatch.setattr(amd, "has_amd_gpu", lambda: False)
    job = Job(write("app.hip", PROGRAM), (Side("bad", Configuration.parse(text)),), ("app.hip",))
    with Runner() as runner, pytest.raises(CielError, match=message):
        amd.detect_amd(job, runner)
