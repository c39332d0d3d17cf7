"""What differs between generations of GPU, on the assembly that a recent clang writes and then accepts back."""

import re
import subprocess

import pytest

from native_detectors.amd import gcn
from native_detectors.amd.assembly import Listing
from native_detectors.amd.machine import Cause

KERNEL = """
kernel void k(global float *x, global int *n, float a, float b) {
    int i = __builtin_amdgcn_workitem_id_x();
    x[i] = __builtin_fminf(__builtin_fmaxf(x[i] * x[i + 1], 0.f), 1.f);
    x[i + 64] = a * b;
    n[i] = __builtin_elementwise_add_sat(n[i], n[i + 1]);
    __asm volatile("" ::: "v200"); // only a kernel with many registers frees them early
}
"""


def clang(target, *words, text):
    command = ["clang-22", "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", *words, "-"]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def compiled(target):
    return clang(target, "-O2", "-gline-tables-only", "-S", "-o", "-", "-x", "cl", text=KERNEL)


@pytest.mark.needs("clang-22", "llvm-objdump-22")
@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1150"])
def test_the_clamp_bit_is_set_only_where_a_result_depends_on_it(target, tmp_path):
    assembly = compiled(target)
    assert not gcn.why_unsupported(target, assembly)
    listing = Listing(assembly, gcn.Gcn())
    everywhere = {n: Cause.OVERFLOW for n, span in enumerate(listing.spans) if span.raising}
    for edited in (listing.inject(0), listing.inject(0, fenced=True, masked=everywhere)):
        clang(target, "-c", "-o", tmp_path / "k.o", "-x", "assembler", text=edited)
        dump = subprocess.check_output(["llvm-objdump-22", "-d", tmp_path / "k.o"], text=True)
        code = re.findall(r"^\s+([a-z].*?)\s*//", dump, re.M)
        bit, products = "1", set()
        for instruction in code:
            if "MODE, 8, 1)" in instruction:
                bit = instruction[-1]
            elif "mul_f32" in instruction or "clamp" in instruction:
                products.add(("f32" in instruction, "clamp" in instruction, bit))
        assert products == {(False, True, "0"), (True, False, "0"), (True, True, "1")}
        ending = ["s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"] if target.startswith("gfx11") else []
        assert "\n".join([*gcn.Gcn.fence, *ending, "s_endpgm"]) in "\n".join(code)
    watched = {instruction[:9] for span in everywhere for instruction in listing.instructions(span)}
    # clang also writes the kernel as a function, whose arguments are in vector registers.
    assert watched == ({"s_mul_f32", "v_mul_f32"} if target == "gfx1150" else {"v_mul_f32"})


@pytest.mark.needs("clang-22")
def test_gfx12_is_refused():
    [(target, assembly)] = gcn.by_target(compiled("gfx1200")).items()
    assert "this is gfx1200" in gcn.why_unsupported(target, assembly)


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("v_dual_mov_b32 v0, 0 :: v_dual_mul_f32 v1, s2, v3", "float"),
        ("v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, s2", None),
        ("s_fmac_f16 s0, s1, s2", "half"),
        ("s_add_u32 s4, s4, table_f64@rel32@lo+4", None),
    ],
)
def test_arithmetic_is_known_by_its_mnemonics(instruction, expected):
    assert gcn.Gcn().format_of(instruction) == expected
