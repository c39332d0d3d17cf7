"""What the kernels of planted.cu must show. The interpreter and the GPU are held to the same table."""

import re
from collections import Counter
from math import inf, nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

SOURCE = Path(__file__).with_name("planted.cu")
BYTES = 2048


class Case(NamedTuple):
    kernel: str
    types: str
    """Of the three inputs, or one for all: d, f, h, b for bfloat16, i, or B for the bits of an 8-bit format."""
    inputs: tuple
    events: str
    """`KIND ROLE FORMAT COUNT [DETAIL]; ...`, apart from stores."""
    marker: str | None = None
    """The comment on the line to blame, if that is not the kernel's."""
    clamped: int = 0
    """How many finite values a note must mention."""
    stored: int | None = None
    """How many NaNs must be seen at stores."""

    def __str__(self):
        return f"{self.kernel}{self.inputs}".replace(" ", "")

    @property
    def patterns(self):
        """Eight bytes to repeat for each input. A pair of values is packed."""
        found = []
        for code, value in zip(self.types * 3, (*self.inputs, 1, 1)[:3], strict=False):
            data = np.array(value, {"b": "f", "h": "e"}.get(code, code), ndmin=1)
            data = (data.view("u4") >> 16).astype("u2") if code == "b" else data
            found.append(data.tobytes() * (8 // data.nbytes))
        return found

    def check(self, events):
        wanted = rf"// {self.marker}$" if self.marker else rf"\({self.kernel}\b"
        lines = [n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if re.search(wanted, text)]
        expected, seen = Counter(), Counter()
        for text in filter(None, self.events.split("; ")):
            kind, role, form, count, *detail = text.split()
            expected[SOURCE.name, lines[0], kind, role, form, *detail] += int(count)
        for event in events:
            if event.detail != "stored to memory":
                detail = event.detail.split()[:1] if event.detail else []
                seen[Path(event.file).name, event.line, event.kind, event.role, event.format, *detail] += event.count
        assert seen == expected, (str(self), seen, expected)
        assert self.stored in (None, sum(event.count for event in events if event.detail == "stored to memory")), self


def clamped_in(notes):
    return sum(int(count) for note in notes for count in re.findall(r"clamped: (\d+), at .*planted.cu:", note))


def _by_zero(sign, form):
    return f"{sign}inf origin {form} 32; division-by-zero origin {form} 32"


_SUBNORMAL_CHOSEN = "subnormal disappearance float 32; subnormal propagation float 32"
_BFLOAT_SUMS = "+inf origin bfloat16 32; nan origin bfloat16 32"
_NAN_BORN_AND_PASSED = "nan origin float 128; nan propagation float 256"
_BORN_AND_ADDED = (
    "nan origin float 4; +inf propagation float 60 from; nan propagation float 4; +inf propagation float 28"
)
_LARGEST = float(np.finfo("f4").max)
CASES = [
    Case("add_float", "f", (1.5, 2), ""),
    Case("add_float", "f", (inf, -inf), "nan origin float 32"),
    Case("add_float", "f", (nan, 1), "nan propagation float 32"),
    Case("copy_int", "i", (-1, 0), ""),
    Case("fma_float", "f", (1e30, -1e30, 0), "-inf origin float 32"),
    Case("fma_float", "f", (1e-30, 1e-10, 0), "subnormal origin float 32"),
    Case("mul_double", "d", (1e200, 1e200), "+inf origin double 32"),
    Case("mul_double", "d", (1e-300, 1e-22), "subnormal origin double 32"),
    Case("fma_double", "d", (inf, 0, 1), "nan origin double 32"),
    Case("fma_double", "d", (1e300, 1e5, 1e-300), ""),
    Case("add_half", "h", (6e4, 6e4), "+inf origin half 32"),
    Case("fma_half2", "h", ((inf, 1e-3), (0, 1e-3), (0, 0)), "nan origin half 32; subnormal origin half 32"),
    Case("mul_bfloat", "b", (1e-30, 1e-9), "subnormal origin bfloat16 32"),
    Case("fma_bfloat2", "b", ((1e30, inf), (-1e30, 0), (0, 0)), "-inf origin bfloat16 32; nan origin bfloat16 32"),
    Case("max_float", "f", (nan, 1), "nan disappearance float 32"),
    Case("less_double", "d", (-inf, 1), "-inf disappearance double 32"),
    Case("to_float", "d", (1e100,), "+inf origin float 32"),
    Case("to_half", "f", (1e-6,), "subnormal origin half 32"),
    Case("to_int", "f", (nan,), "nan disappearance float 32"),
    Case("flush", "f", (1e-30, 1e-10), "subnormal origin float 32 flushed", "flushed_product"),
    Case("flush", "f", (1e-40, 1e10), "subnormal disappearance float 32 flushed", "flushed_product"),
    Case("estimate", "f", (-0.0,), _by_zero("-", "float"), "reciprocal"),
    Case("guarded", "f", (inf, 0, 1), "nan origin float 8"),
    Case("chosen", "f", (inf, 0, -1), ""),
    Case("chosen", "f", (inf, 0, 1), "nan origin float 32; nan propagation float 64"),
    Case("chosen_double", "d", (1e200, 1e200, -1), ""),
    Case("chosen_double", "d", (1e200, 1e200, 1), "+inf origin double 32; +inf propagation double 32"),
    Case("chosen_bits", "f", (inf, 0, 1), "nan origin float 32"),
    Case("chosen_larger", "f", (inf, 0, 1), "nan origin float 32; nan disappearance float 32"),
    Case("chosen_larger", "f", (inf, 0, 1e-40), "nan origin float 32; " + _SUBNORMAL_CHOSEN),
    Case("call", "f", (1e30, 1e30), "+inf origin float 32", "callee"),
    Case("div_float", "f", (0, 3), ""),
    Case("div_float", "f", (-1, 0), _by_zero("-", "float")),
    Case("div_float", "f", (0, 0), "nan origin float 32"),
    Case("div_negated", "f", (1, -0.0), _by_zero("-", "float")),
    Case("div_by_constant", "f", (3e38,), "+inf origin float 32"),
    Case("div_double", "d", (1, 0), _by_zero("+", "double")),
    Case("div_double", "d", (1, inf), "+inf disappearance double 32"),
    Case("invert_float", "f", (0,), _by_zero("+", "float")),
    Case("invert_double", "d", (-0.0,), _by_zero("-", "double")),
    Case("sqrt_float", "f", (0,), ""),
    Case("sqrt_float", "f", (4.6e-31,), ""),
    Case("sqrt_float", "f", (-1,), "nan origin float 32"),
    Case("sqrt_double", "d", (0,), ""),
    Case("sqrt_double", "d", (-1,), "nan origin double 32"),
    Case("rsqrt_double", "d", (0,), _by_zero("+", "double")),
    Case("log_float", "f", (0.5,), ""),
    Case("log_float", "f", (0,), _by_zero("-", "float")),
    Case("log_float", "f", (-1,), "nan origin float 32"),
    Case("log_double", "d", (0,), _by_zero("-", "double")),
    Case("log_double", "d", (-1,), "nan origin double 32"),
    Case("exp_double", "d", (-1000,), ""),
    Case("exp_double", "d", (1000,), "+inf origin double 32"),
    Case("log_chosen", "f", (0, 0, -1), ""),
    Case("busy", "f", (1.25, 0.5, 3), ""),
    Case("product_half", "hhf", (1, 2, 3), ""),
    Case("product_half", "hhf", (inf, 1, -inf), "nan origin float 256", "product"),
    Case("product_in_half", "h", (200, 200, 0), "+inf origin half 256", "product"),
    Case("product_bfloat", "bbf", (1, nan, 0), "nan propagation float 256", "product"),
    Case("product_double", "d", (inf, 0, 0), "nan origin double 64", "product"),
    Case("to_e4m3", "f", (464, 1e-40), ""),
    Case("to_e4m3", "f", (464.0001, -1e30), "", clamped=64),
    Case("to_e4m3", "f", (nan, -inf), "nan propagation float 32; -inf disappearance float 32 clamped"),
    Case("to_e5m2_relu", "f", (61439, -1e30), ""),
    Case("to_e5m2_relu", "f", (61440, -nan), "nan propagation float 32", clamped=32),
    Case("half_to_e4m3", "h", ((464, 464.25),), "", clamped=32),
    Case("half_to_e5m2", "h", ((inf, 61408),), "+inf disappearance half 32 clamped"),
    Case("from_e4m3", "B", ((0x7E, 0x7F),), "", stored=32),
    Case("from_e5m2", "B", ((0x7C, 0x7B),), "+inf propagation half 32; +inf origin half 32"),
    Case("product_e5m2", "BBf", (0x7B, 0x7E, 1), ""),
    Case("product_e5m2", "BBf", (0x3C, 0x7F, 1), "nan propagation float 384", "product_e5m2"),
    Case("product_e5m2", "BBf", ((0x7C, 0, 0, 0), 0, 1), _NAN_BORN_AND_PASSED, "product_e5m2"),
    Case("reduce_float", "f", (1, 2), ""),
    Case("reduce_float", "f", (_LARGEST, 2.0**103), "+inf origin float 32"),
    Case("reduce_float", "f", (_LARGEST, 2.0**103 - 2.0**79), ""),
    Case("reduce_float", "f", (inf, -inf), "nan origin float 32"),
    Case("reduce_float", "f", ((nan, 1), (inf, nan)), "nan propagation float 32"),
    Case("reduce_double", "d", (-1.7e308, -1e308), "-inf origin double 32"),
    Case("reduce_double", "d", (1, 1e308), ""),
    Case("reduce_half2", "h", ((65504, 1), (16, -inf)), "+inf origin half 32; -inf propagation half 32"),
    Case("reduce_bfloat4", "b", ((1, 3e38, -inf, 1), (1, 3e38, inf, 3e38)), _BFLOAT_SUMS),
    Case("reduce_guarded", "f", (inf, -inf), "nan origin float 8"),
    Case("reduce_system", "f", (1, (nan, -inf)), "nan propagation float 16; -inf propagation float 16"),
    Case("reduce_larger", "h", (1, (6e4, 2, nan, 3)), "nan disappearance half 32"),
    Case("reduce_together", "f", (0, 1.2e37), "+inf origin float 1; +inf propagation float 3"),
    Case("atomic_float", "f", (3, 2), ""),
    Case("atomic_float", "f", ((3e38, 5), (3e38, 1)), "+inf origin float 16"),
    Case("atomic_float4", "f", ((7, inf), (1e38, -inf)), "nan origin float 64"),
    Case("atomic_shared", "f", (inf, -inf), "nan origin float 32"),
    Case("atomic_generic", "ddi", (1e308, 1.5e308, 0), "+inf origin double 32"),
    Case("atomic_generic", "ddi", (inf, -inf, 1), "nan origin double 32"),
    Case("atomic_half", "h", ((6e4, 1), 6e4), ""),
    Case("atomic_half", "h", ((nan, 6e4), 6e4), "+inf origin half 32"),
    Case("async_half", "h", ((1, 3), (2, 5)), ""),
    Case("async_half", "h", ((1, inf), (1, 0)), "nan origin float 4; +inf propagation float 60 from"),
    Case("async_half", "h", ((1, 0), (1, -inf)), "nan origin float 4; -inf propagation float 60 from"),
    Case("async_half", "h", ((1, nan), (0, 0)), "nan propagation float 64 from"),
    Case("async_half", "h", ((0, 1), (1, nan)), "nan propagation float 64 from"),
    Case("async_in_half", "h", ((1, 300), (1, -300)), "-inf origin half 4"),
    Case("async_in_half", "h", ((1, nan), (1, inf)), "nan propagation half 64 from; +inf propagation half 60 from"),
    Case("async_twice", "h", ((1, 300), (1, 300)), "+inf origin half 4; +inf propagation half 4 from"),
    Case("async_twice", "h", ((1, 200), (1, 200)), "+inf origin half 4"),
    Case("async_onto", "bbf", (1, 1, -inf), "-inf propagation float 4 from"),
    Case("async_e5m2", "B", ((0x3C, 0x7C), (0x3C, 0)), "nan origin float 4; +inf propagation float 60 from"),
    Case("async_e5m2", "B", ((0, 0), (0x3C, 0x7F)), "nan propagation float 64 from"),
    Case("async_overlapped", "B", ((0x3C, 0x40), (0x3C, 0x44)), ""),
    Case("async_overlapped", "B", ((0x3C, 0x7C), (0x3C, 0)), _BORN_AND_ADDED, "overlapped"),
    Case("async_e4m3", "B", ((0x38, 0x7E), (0x38, 0x7E)), "+inf origin half 4"),
    Case("async_e4m3", "B", ((0x38, 0x7F), (0, 0)), "nan propagation half 64 from"),
]
