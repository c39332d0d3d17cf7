"""The edited assembly goes through AMD's real assembler, linker and bundler. Nothing here runs a kernel."""

import itertools
import re
import struct
import subprocess

import pytest

from ciel.detect import amd, amd_build, amd_proof
from ciel.errors import CielError
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from native_detectors.amd import gcn
from native_detectors.amd.assembly import Listing, marked
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.machine import Cause
from native_detectors.record import Kind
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
ENABLING = [(MODE, 8, 1, 0), (TRAPSTS, 0, 7, 0), (MODE, 12, 7, 0x5F)]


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
    folder, listings, runs, proved = write("app.hip", PROGRAM), [], [], []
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
                assert list(register_writes(code[kernel.name][:36])) == ENABLING
                assert {write[:3] for write in register_writes(code[kernel.name])} == {w[:3] for w in ENABLING}
        for (mnemonic, cause), target in zip(planted.items(), ("gfx90a", "gfx1030"), strict=True):
            for name, code in runs[-1][target].items():
                place = marked(name)
                if place and mnemonic in str(listings[place[0]].instructions(place[1])):
                    enabled = [value for *field, value in register_writes(code) if field == [MODE, 12, 7]]
                    if not enabled:
                        return Trap(cause, place)
                    assert enabled == [0x5F & ~cause.value, 0x5F]
        return End("exited", 0)

    monkeypatch.setattr(amd.Session, "run", run)
    monkeypatch.setattr(amd, "prove_traps", lambda job, build, targets, *rest: proved.append((targets, len(runs))))
    monkeypatch.setattr(amd_build, "Listing", lambda *given: listings.append(Listing(*given)) or listings[-1])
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
    assert proved == [({"gfx90a", "gfx1030"}, 0)]
    assert "not yet run on AMD hardware" in found.notes[0]
    for target, data in plain.items():
        (tmp_path / "plain").write_bytes(data)
        assert arithmetic(tmp_path / "plain", target) == arithmetic(tmp_path / target, target) != []


RAISES = {
    ("v_mul_f64", "inf"): Cause.INVALID,
    ("v_mul_f32", "inf"): Cause.INVALID,
    ("v_rcp_f64", "0"): Cause.DIVISION_BY_ZERO,
    ("v_mul_f64", "1e300"): Cause.OVERFLOW,
    ("v_mul_f64", "1e-300"): Cause.UNDERFLOW,
    ("v_mul_f64", "1e-310"): Cause.INPUT_SUBNORMAL,
    ("v_rcp_iflag_f32", "1"): Cause.INTEGER_DIVISION_BY_ZERO,
}


@pytest.mark.needs("hipcc", "llvm-objdump")
def test_nothing_is_reported_unless_the_planted_exceptions_trap(write, tmp_path, monkeypatch):
    """In place of the GPU, a script reads the planted kernel as it was linked, and follows the manual's rules."""
    gpu = {"deaf to": Cause(0), "failure": None, "program": End("exited", 0)}

    def debug(session, command, *rest):
        executable, kernel, operand, _ = command
        (tmp_path / "code").write_bytes(bundled(tmp_path / executable)["gfx90a"])
        listing = subprocess.check_output(["llvm-objdump", "-d", "--mcpu=gfx90a", tmp_path / "code"], text=True)
        code = listing.partition(f"<{kernel}>:")[2].partition("s_endpgm")[0]
        [(raising, cause)] = [(name, cause) for (name, a), cause in RAISES.items() if name in code and a == operand]
        mode = dict(re.findall(r"HW_REG_MODE, (\d+), \d+\), (\w+)", code.partition(raising)[0]))
        traps = mode.get("8") == "0" and cause & int(mode["12"], 0) & ~gpu["deaf to"]
        return gpu["failure"] or (Trap(cause, (0, 0)) if traps else End("exited", 0))

    ran, builds = [], {}

    def once(name, make):
        """Each case would build the same programs again."""
        return lambda *given: builds.get(name) or builds.setdefault(name, make(*given))

    def linked(build, runner):
        trapping = amd_build.TrappingBuild(build, runner)
        trapping.link = once(id(build), trapping.link)
        return trapping

    monkeypatch.setattr(amd.Session, "debug", debug)
    monkeypatch.setattr(amd.Session, "run", lambda *given: ran.append(1) or gpu["program"])
    monkeypatch.setattr(amd, "TrappingBuild", once("user's", linked))
    monkeypatch.setattr(amd_proof, "TrappingBuild", once("planted", linked))
    monkeypatch.setattr(amd_proof, "DirectBuild", once("plain", amd_proof.DirectBuild))
    side = Side("bad", Configuration.parse("hipcc -O2 -ffast-math --offload-arch=gfx90a"))
    job = Job(write("app.hip", PROGRAM), (side,), ("app.hip",))
    with Runner() as runner:
        build = amd.plain_build(job, runner)

        def detect(**options):
            return amd.trap_kernels(job, build, "rocgdb", runner, **options)

        gpu["deaf to"] = ~Cause(0)
        with pytest.raises(CielError, match=r"did not trap on this GPU \(NaN, .*not run; use the source"):
            detect()
        gpu["deaf to"] = Cause.UNDERFLOW
        with pytest.raises(CielError, match=r"\(underflow\).*--kinds=\+inf,division-by-zero,integer-[a-z-]*,nan,"):
            detect()
        with pytest.raises(CielError, match="none of the kinds"):
            detect(kinds={Kind.CANCELLATION})
        gpu["failure"] = End("exited", 1)
        with pytest.raises(CielError, match=r"built for gfx90a, did not run.*--offload-arch"):
            detect()
        assert not ran
        gpu["failure"] = None
        assert detect(kinds={Kind.NAN}).events == ()
        gpu["deaf to"] = Cause(0)
        assert detect().events == ()
        gpu["program"] = Trap(Cause.INVALID, None)
        with pytest.raises(CielError, match=r"cannot tell.*could not be placed"):
            detect()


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
    assert "gfx1170" in gcn.why_unsupported("gfx1170", "")


def test_a_kernel_that_could_turn_the_traps_off_is_refused():
    assert not gcn.why_unsupported("gfx90a", "\ts_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3")
    for field in ("HW_REG_MODE", "HW_REG_MODE, 0, 23", "HW_REG_MODE, 8, 1"):
        assert "turn the traps off" in gcn.why_unsupported("gfx90a", f"\ts_setreg_b32 hwreg({field}), s4")
    assert "clamping off" in gcn.why_unsupported("gfx90a", "\t\t.amdhsa_dx10_clamp 0")


@pytest.mark.parametrize(
    ("text", "message"),
    [("gcc", "needs AMD's compiler"), pytest.param("hipcc", "not yet run on AMD", marks=pytest.mark.needs("hipcc"))],
)
def test_what_is_missing_is_named(write, monkeypatch, text, message):
    monkeypatch.setattr(amd, "has_amd_gpu", lambda: False)
    job = Job(write("app.hip", PROGRAM), (Side("bad", Configuration.parse(text)),), ("app.hip",))
    with Runner() as runner, pytest.raises(CielError, match=message):
        amd.detect_amd(job, runner)
