"""What differs between the generations of GPUs. `isa` has what they share.

    architecture = known(cubin.architecture)

Only Hopper's checks have run on a GPU. The others were read from what ptxas emits, and their patches are kept to the
kind that needs to know least: they write only registers that the kernel did not have.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from native_detectors.nvidia import RefusalError, isa
from native_detectors.nvidia.instruction import BYTES, Field

_DISTANCE, _LOW_DISTANCE = Field(34, 48), Field(16, 8)
_DOUBLES = frozenset({0x028, 0x029, 0x02A, 0x02B})
_IMNMX, _IADD, _FMNMX3, _QMMA = 0x017, 0x035, 0x076, 0x07A
_FLOAT_PAIRS, _UNIFORM_FLOATS, _TENSOR_MEMORY_PRODUCTS = (0x049, 0x04A, 0x04B), (0x054, 0x055, 0x056), (0x1EA,)


@dataclass(frozen=True, kw_only=True, eq=False)
class Architecture:
    number: int
    is_proven: bool = False
    """Whether its checks have been run on a GPU."""
    low_distance: Field = _LOW_DISTANCE
    """The lowest bits of a branch's distance."""
    uniform_zero: int = 63
    """The uniform register that is always zero. It has all bits of their numbers set."""
    launch_number_at: int = 0x30
    """In constant bank 0."""
    minimum: str = "VIMNMX.U32"
    adds_in_minimum: bool = True
    converts_in_alu: bool = True
    late: frozenset[int] = frozenset()
    """Arithmetic whose results come at no fixed time."""
    gaps: Mapping[int, int] = field(default_factory=dict)
    """The cycles that ptxas leaves between two of these."""
    uniform: range = range(0)
    """Opcodes among the vector ALU's that write uniform registers."""
    unchecked: frozenset[int] = frozenset()
    """Floating-point instructions that have no check here."""
    floating_atomics: frozenset[int] = frozenset()
    """The types by which the atomics of integers add floating-point values here."""
    integers: frozenset[int] = frozenset()
    """Opcodes that are floating-point arithmetic in `isa`, and not here."""
    wide_results: Mapping[int, int] = field(default_factory=lambda: isa.WIDE_RESULTS)

    def target(self, word: int, offset: int) -> int:
        """Where the relative branch at `offset` leads."""
        distance = _DISTANCE.of(word) << self.low_distance.width | self.low_distance.of(word)
        sign = 1 << self.low_distance.width + _DISTANCE.width - 1
        return offset + BYTES + 4 * ((distance ^ sign) - sign)

    def aimed(self, word: int, offset: int, to: int) -> int:
        distance = (to - offset - BYTES) // 4
        return _DISTANCE.put(self.low_distance.put(word, distance), distance >> self.low_distance.width)


HOPPER = Architecture(number=90, is_proven=True)
_AMPERE = Architecture(
    number=80,
    low_distance=Field(16, 0),
    minimum="IMNMX.U32",
    adds_in_minimum=False,
    converts_in_alu=False,
    late=_DOUBLES,
    floating_atomics=frozenset({3, 4, 6}),
)
_SMALL_AMPERE = replace(_AMPERE, number=86, converts_in_alu=True)
_ADA = replace(_SMALL_AMPERE, number=89, unchecked=frozenset({_QMMA}), wide_results=isa.WIDE_RESULTS | {_QMMA: 4})
_BLACKWELL = Architecture(
    number=100,
    uniform_zero=255,
    launch_number_at=0x140,
    unchecked=frozenset({*_FLOAT_PAIRS, _FMNMX3, *_TENSOR_MEMORY_PRODUCTS}),
    wide_results=isa.WIDE_RESULTS | dict.fromkeys(_FLOAT_PAIRS, 2),
)
_SMALL_BLACKWELL = replace(
    _BLACKWELL,
    number=120,
    adds_in_minimum=False,
    late=_DOUBLES,
    gaps=dict.fromkeys((*_DOUBLES, isa.DMMA, 0x110, 0x111, 0x112, 0x113), 64),
    uniform=range(0x049, 0x060),
    unchecked=frozenset({_QMMA, *_UNIFORM_FLOATS}),
    integers=frozenset({_IADD}),
    wide_results=isa.WIDE_RESULTS | {_QMMA: 4, _IADD: 2, _IMNMX: 2},
)
ARCHITECTURES = {item.number: item for item in (_AMPERE, _SMALL_AMPERE, _ADA, HOPPER, _BLACKWELL, _SMALL_BLACKWELL)}


def known(number: int) -> Architecture:
    if number not in ARCHITECTURES:
        names = ", ".join(f"sm_{item}" for item in ARCHITECTURES)
        raise RefusalError(f"it is built for sm_{number}, and Ciel knows only {names}")
    return ARCHITECTURES[number]
