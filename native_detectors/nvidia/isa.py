"""The instruction set, as sm_90 has it; `architectures` says where others differ. It was read from what ptxas emits,
and the tests compare it with nvdisasm. Opcodes are without the three bits that choose the form of the operands."""

from typing import NamedTuple

from native_detectors.nvidia.instruction import Field
from native_detectors.nvidia.site import Format, Rule, Space

# --- Registers

MOST_REGISTERS = 255
RESERVED_REGISTERS = 2
"""The hardware keeps the top of a thread's allocation for itself."""
FREE_REGISTERS = 32
"""Up to this many do not lower occupancy."""
REGISTER_FILE, PARTITIONS, ALLOCATION_STEP = 65536, 4, 8
STACK_POINTER = 1
SETS_STACK_POINTER = 0x800_00000A00_FF017B82
"""LDC R1, c[0x0][0x28]"""
STACK_ARITHMETIC = frozenset({0x002, 0x010, 0x012, 0x024, 0x036})
"""What may change the stack pointer: MOV, IADD3, LOP3, IMAD and VIADD."""

# --- Cycles until a result may be used, each for the slowest kind of user

ALU_LATENCY, MEMORY_OPERAND_DELAY, PREDICATE_LATENCY, TENSOR_LATENCY = 6, 2, 13, 34
DOUBLE_LATENCY = 11
"""Also of HFMA2.MMA, which runs in that pipe."""
LONGEST_LATENCY = 15
"""Of any instruction that has no scoreboard and is not a tensor product."""
SHORTEST_STALL = 2
"""A scoreboard is set this long after its instruction issues."""
BRANCH_STALL = 5
RETURN_STALL = 10
"""USETMAXREG must be at least 9 cycles after a branch."""

# --- Opcodes

MOV, FSEL, LOP3, PRMT, IMAD, R2UR = 0x002, 0x008, 0x012, 0x016, 0x024, 0x0CA
HMMA, F2FP, DMMA, HGMMA, QGMMA = 0x03C, 0x03E, 0x03F, 0x1F0, 0x1F3
ATOM, ATOMG, REDG = 0x1A2, 0x1A3, 0x1A6
FCHK, MUFU = 0x102, 0x108
NOP, DEPBAR, ENDCOLLECTIVE = 0x118, 0x11A, 0x11B
CALL_ABSOLUTE, CALL, BRA, WARPSYNC, BRX, EXIT, RET, BRXU = 0x143, 0x144, 0x147, 0x148, 0x149, 0x14D, 0x150, 0x158
BAR, BSYNC, WARPGROUP, USETMAXREG = 0x11D, 0x141, 0x1C5, 0x1C8

CALLS = frozenset({CALL, CALL_ABSOLUTE})
VECTOR_ALU, UNIFORM_ALU = range(0x080), range(0x080, 0x100)
WIDE_RESULTS = {0x005: 2, 0x025: 2, 0x028: 2, 0x029: 2, 0x02B: 2, 0x037: 4, 0x03B: 4, HMMA: 4, 0x03D: 4, DMMA: 8}
"""The most registers that these of the vector ALU write: CS2R, IMAD.WIDE, the doubles, LDSM and the products."""
MOV_OF_DOUBLE, HIGH_IMMEDIATE = 0x402, Field(56, 32)
PAIR_MOVES = {MOV_OF_DOUBLE: 0, 0x202: 1 << 80, 0xC02: 1 << 80, 0x407: 0, 0x607: 0, 0xE07: 0}
"""sm_120's MOV.64 and SEL.64, by opcode and form, with the bits that they must also have."""
OPCODE_AND_FORM = Field(0, 12)
NO_RESULT = frozenset({0x004, 0x00B, 0x00C, 0x01C, 0x02A, 0x034, 0x044})
"""R2P, the comparisons that set predicates, PLOP3 and STSM."""
ZEROING = frozenset(
    {0xF00_000000FF_00007202, 0x78E00FF_000000FF_FF007224, 0x1FF_00000000_FF007435, 0x1FF00_00000000_00007805}
    | {0x1FF_00000000_FF007431}
)
"""MOV, IMAD.MOV, HFMA2.MMA, CS2R and HFMA2 of zero, without the result's register."""
ZEROING_MASK = (1 << 105) - 1 & ~0xFF0000
UR2UP = 0x084
SETS_UNIFORM_PREDICATES = frozenset({*UNIFORM_ALU, 0x1B2, USETMAXREG}) - {0x082, 0x087, 0x096, 0x099, 0x0B9}
"""Also the uniform SYNCS. Not UMOV, USEL, UPRMT, USHF and ULDC."""
UNIFORM_CONSTANTS = {0xBF02270_0000003F_3F00728C: True, 0xBF05270_0000003F_3F00728C: False}
"""UISETP.EQ and UISETP.NE of two zeros, without the result's predicate."""
UNIFORM_CONSTANT_MASK = (1 << 105) - 1 & ~(7 << 81)
TENSOR_PRODUCTS = frozenset({0x037, HMMA, 0x03D})
WARPGROUP_PRODUCTS = frozenset({HGMMA, 0x1F1, 0x1F2, QGMMA})
FLOATING_PRODUCTS = {HGMMA: "HGMMA", QGMMA: "QGMMA"}
ORDERING = frozenset({0x02D, 0x02E, 0x02F})
"""PREEXIT, ACQBULK and ELECT, whose opcodes lie among the ALU's."""
LOADS = frozenset({0x180, 0x181, 0x182, 0x183, 0x184})
GLOBAL_STORES = {0x185: "ST", 0x186: "STG"}
LDGSTS, LDCU = 0x1AE, 0x1AC
STORE_OF_THIRD = 0x385
"""The opcode and form of an ST whose data is in the third slot, and not the second."""
STORES = frozenset({*GLOBAL_STORES, 0x187, 0x188, LDGSTS})
ACCESS_SIZE, ACCESS_BYTES = Field(73, 3), (1, 1, 2, 2, 4, 8, 16, 16)
CONSTANT_LOADS = frozenset({0x182, 0x0B9, 0x0BB})
VARIABLE_BANK, USER_BANK = 4, 3
"""The constant banks that hold the addresses of `__device__` variables, and the `__constant__` ones."""
USER_BANK_ADDRESS = range(0xD0, 0xD8)
"""Where bank 0 holds the generic address of the `__constant__` variables."""
SPECIAL_FUNCTIONS = {**dict.fromkeys((0x100, 0x101, *range(0x104, 0x10A)), 1), **dict.fromkeys(range(0x110, 0x114), 2)}
"""Bit counts, conversions and MUFU, with the most registers that each writes."""

LATE_WRITERS = frozenset(
    {0x03A, 0x03B, DMMA, FCHK, 0x119, 0x11C, 0x189, 0x18A, 0x18B, 0x18C, 0x18D, 0x1A1, ATOM, ATOMG, 0x1A8, 0x1A9}
    | {0x1AA, 0x1C4, *LOADS, *SPECIAL_FUNCTIONS}
)
"""Their results come at no fixed time: also MOVM, LDSM, S2R, B2R, SHFL, the atomics, MATCH, QSPC and REDUX."""
OTHER_RESULTS = {0x119: 1, 0x11C: 1, 0x189: 1, 0x1A1: 1, 0x1A7: 2, 0x1C4: 0}
"""The most registers that S2R, B2R, SHFL, MATCH, SYNCS and REDUX write."""
LATE_READERS = STORES | {0x044, BAR, 0x18E, REDG, 0x1A7, 0x1BD}
"""They read their registers at no fixed time: also STSM, BAR, the reductions, SYNCS and STAS."""
WITHOUT_VECTOR_RESULT = frozenset(
    {NOP, DEPBAR, ENDCOLLECTIVE, BAR, BSYNC, 0x142, 0x145, 0x146, BRA, WARPSYNC, BRX, EXIT, BRXU, 0x15C, 0x15D}
    | {0x18E, 0x18F, 0x192, REDG, 0x1AB, 0x1AF, 0x1B0, 0x1B2, 0x1B4, 0x1B5, 0x1B6, 0x1B7, 0x1B8, 0x1B9, 0x1BA, 0x1BB}
    | {0x1BC, 0x1BD, 0x1C3, WARPGROUP, 0x1C6, 0x1C7, USETMAXREG, 0x1C9, FCHK, LDCU, *STORES}
)
"""Branches, barriers, fences, bulk copies and the like."""
UNDERSTOOD = frozenset(
    {*VECTOR_ALU, *UNIFORM_ALU, *LATE_WRITERS, *LATE_READERS, *WITHOUT_VECTOR_RESULT, *WARPGROUP_PRODUCTS}
    | {CALL, CALL_ABSOLUTE, RET, 0x14E, 0x155, 0x156}
)
"""It is known of these when they touch registers. The last three are LEPC and BMOV."""
UNCHECKED = frozenset({0x022, 0x1B6})
"""Floating-point arithmetic that has no check: FSWZADD, and UTMAREDG, whose format only its tensor map knows."""
UBLKRED, BULK_TYPE, BULK_FLOATS = 0x1BB, Field(81, 4), range(4, 9)

BAR_FORM, BAR_WITHOUT_REGISTERS = Field(9, 3), 5
BRANCH_CONDITION, BRANCH_MODE = Field(87, 4), Field(32, 2)
DEPBAR_SCOREBOARD, COLLECTIVE = Field(44, 3), Field(86)
WARPGROUP_WAIT, WARPGROUP_PENDING = Field(47), Field(72, 3)

# --- Operands


class Slot(NamedTuple):
    number: Field
    negated: Field
    absolute: Field
    swizzle: Field


FIRST = Slot(Field(24, 8), Field(72), Field(73), Field(74, 2))
SECOND = Slot(Field(32, 8), Field(63), Field(62), Field(60, 2))
THIRD = Slot(Field(64, 8), Field(75), Field(74), Field(81, 2))
FORMS = {
    1: (Space.REGISTER, False),
    2: (Space.IMMEDIATE, True),
    3: (Space.CONSTANT, True),
    4: (Space.IMMEDIATE, False),
    5: (Space.CONSTANT, False),
    6: (Space.UNIFORM, False),
    7: (Space.UNIFORM, True),
}
"""What the second slot holds, and whether that is the third of three operands."""
WITH_REGISTER, WITH_IMMEDIATE, RELATIVE = 1, 4, 4
"""Values of the form. The last is that of a call."""
SOURCES = {
    **dict.fromkeys((MOV, 0x013, 0x045, 0x100, 0x101, *range(0x104, 0x10A)), (0, 1, 0)),
    **dict.fromkeys(range(0x110, 0x114), (0, 2, 0)),
    **dict.fromkeys((0x003, 0x004, 0x007, FSEL, 0x009, 0x00A, 0x00B, 0x00C, 0x020, 0x021, 0x036, 0x048), (1, 1, 0)),
    **dict.fromkeys((0x010, 0x011, LOP3, PRMT, 0x019, 0x023, IMAD, 0x046), (1, 1, 1)),
    **dict.fromkeys((0x028, 0x02A), (2, 2, 0)),
    **dict.fromkeys((0x025, 0x027), (1, 1, 2)),
    **{0x029: (2, 0, 2), 0x02B: (2, 2, 2), FCHK: (1, 1, 0)},
}
"""For common instructions, how many registers the first, the second and the third operand take."""
WITHOUT_VECTOR_SOURCE = frozenset(
    {*UNIFORM_ALU, 0x005, 0x01C, NOP, 0x119, DEPBAR, BSYNC, 0x142, CALL, 0x145, 0x146, BRA, EXIT, 0x1C3, LDCU}
) - {R2UR}
"""Also CS2R, PLOP3, S2R, BREAK, BSSY, YIELD and S2UR."""
WIDEST_SOURCE = 16
SWIZZLES = {0: (0, 1), 2: (0, 0), 3: (1, 1)}
"""The half of the register that goes to each element."""
FLUSHES, SATURATES, RELU, WIDENS, BINDLESS = Field(80), Field(77), Field(79), Field(78), Field(91)


class Arithmetic(NamedTuple):
    name: str
    operation: str
    format: Format
    arity: int
    second: Slot = SECOND
    """Where a second operand of two is, if it is a register."""
    bfloat16: Field | None = None
    swizzled: bool = True
    unknown: int = 0
    """Bits of variants that have no check."""


_BFLOAT16, _BFLOAT16_COMPARED = Field(85), Field(65)
COMPARE, EXTREME = "compare", "min or max"
ARITHMETIC = {
    0x009: Arithmetic("FMNMX", EXTREME, Format.FLOAT, 2, unknown=1 << 65),
    0x00A: Arithmetic("FSET", COMPARE, Format.FLOAT, 2),
    0x00B: Arithmetic("FSETP", COMPARE, Format.FLOAT, 2),
    0x020: Arithmetic("FMUL", "mul", Format.FLOAT, 2),
    0x021: Arithmetic("FADD", "add", Format.FLOAT, 2),
    0x023: Arithmetic("FFMA", "fma", Format.FLOAT, 3),
    0x028: Arithmetic("DMUL", "mul", Format.DOUBLE, 2),
    0x029: Arithmetic("DADD", "add", Format.DOUBLE, 2, second=THIRD),
    0x02A: Arithmetic("DSETP", COMPARE, Format.DOUBLE, 2),
    0x02B: Arithmetic("DFMA", "fma", Format.DOUBLE, 3),
    0x030: Arithmetic("HADD2", "add", Format.HALF, 2, bfloat16=_BFLOAT16),
    0x031: Arithmetic("HFMA2", "fma", Format.HALF, 3, bfloat16=_BFLOAT16, unknown=1 << 86 | 1 << 78),
    0x032: Arithmetic("HMUL2", "mul", Format.HALF, 2, bfloat16=_BFLOAT16, unknown=1 << 78),
    0x033: Arithmetic("HSET2", COMPARE, Format.HALF, 2, bfloat16=_BFLOAT16_COMPARED),
    0x034: Arithmetic("HSETP2", COMPARE, Format.HALF, 2, bfloat16=_BFLOAT16_COMPARED),
    0x035: Arithmetic("HFMA2.MMA", "fma", Format.HALF, 3, bfloat16=_BFLOAT16, swizzled=False, unknown=1 << 78),
    0x040: Arithmetic("HMNMX2", EXTREME, Format.HALF, 2, bfloat16=_BFLOAT16, unknown=1 << 65 | 1 << 78),
}
FSETP, FFMA, DFMA, HADD2 = 0x00B, 0x023, 0x02B, 0x030
DOUBLE_PIPE = frozenset({0x028, 0x029, 0x02B, 0x035})

CONVERSIONS = {0x104: "F2F", 0x110: "F2F", 0x105: "F2I", 0x111: "F2I", 0x106: "I2F", 0x112: "I2F"}
CONVERSIONS |= {0x107: "FRND", 0x113: "FRND"}
TO_FORMAT, FROM_FORMAT, FROM_HIGH_HALF, ROUNDING, UPWARDS = Field(75, 3), Field(84, 3), Field(60), Field(78, 2), 2
FORMATS = {1: Format.HALF, 2: Format.FLOAT, 3: Format.DOUBLE, 4: Format.BFLOAT16}
PACKS_BFLOAT16, OTHER_PACKING = Field(76), 0x3 << 73 | 1 << 78 | 0x3FF << 81
PACKING, PACKING_RELU = Field(72, 19), Field(75)
EIGHT_BIT_PACKINGS = {
    0x48070: (Format.FLOAT, Format.E4M3),
    0x48060: (Format.FLOAT, Format.E5M2),
    0x48032: (Format.HALF, Format.E4M3),
    0x48022: (Format.HALF, Format.E5M2),
    0x20006: (Format.E4M3, Format.HALF),
    0x20004: (Format.E5M2, Format.HALF),
    0x30006: (Format.E4M3, Format.HALF),
    0x30004: (Format.E5M2, Format.HALF),
}
"""From and to, by the bits of `PACKING` apart from `PACKING_RELU`. The last two read a register's high half."""
ROUNDS_TOO_HIGH = {
    (Format.FLOAT, Format.E4M3): 0x43E80001,
    (Format.FLOAT, Format.E5M2): 0x47700000,
    (Format.HALF, Format.E4M3): 0x5F410000,
    (Format.HALF, Format.E5M2): 0x7B800000,
}
"""The key of the least value that is clamped: the next above 464, and 61440."""

ATOMICS = {ATOM: "ATOM", ATOMG: "ATOMG", REDG: "REDG"}
"""Those of floating-point values. Integers have other opcodes."""
INTEGER_ATOMICS, INTEGER_TYPE = frozenset({0x18A, 0x18E, 0x1A8}), Field(73, 3)
SWAPS = frozenset({0x18B, 0x18D, 0x1A9})
"""Compare-and-swap on generic, shared and global addresses."""
ATOMIC_OPERATION, ATOMIC_OPERATIONS = Field(87, 3), {0: "add", 2: "min", 4: "max"}
ATOMIC_TYPE = Field(73, 4)
ATOMIC_TYPES = {
    **{code: (Format.HALF, 1 << code) for code in range(3)},
    **{3 + code: (Format.BFLOAT16, 1 << code) for code in range(3)},
    **{9 + code: (Format.FLOAT, 1 << code) for code in range(3)},
    15: (Format.DOUBLE, 2),
}
"""The format, and how many registers are added."""
SCOPE, WITHIN_GPU = Field(77, 4), (5, 7)
REDG_ADDRESSING, ATOMG_ADDRESSING = 1 << 91 | 1 << 90, 1 << 91 | 1 << 70
"""A pair of registers with a uniform one."""

FUNCTION, FUNCTION_FORMAT = Field(74, 4), Field(72, 2)
FUNCTION_FORMATS = {0: Format.FLOAT, 1: Format.HALF, 2: Format.BFLOAT16}
FUNCTIONS = (
    *(("COS", "cos"), ("SIN", "sin"), ("EX2", "exp2"), ("LG2", "log2"), ("RCP", "reciprocal"), ("RSQ", "rsqrt")),
    *(("RCP64H", "reciprocal"), ("RSQ64H", "rsqrt"), ("SQRT", "sqrt"), ("TANH", "tanh")),
)

HMMA_SHAPE, HMMA_INPUT, HMMA_TO_FLOAT, SPARSE = (Field(75), Field(78)), Field(82, 2), Field(76), Field(73)
HMMA_SHAPES = {
    ((0, 0), 0): ("1688", Format.HALF, 2, 1),
    ((1, 0), 0): ("16816", Format.HALF, 4, 2),
    ((0, 0), 1): ("1688", Format.BFLOAT16, 2, 1),
    ((1, 0), 1): ("16816", Format.BFLOAT16, 4, 2),
    ((0, 1), 2): ("1684", Format.FLOAT, 2, 1),
    ((0, 0), 2): ("1688", Format.FLOAT, 4, 2),
}
"""The name, the format of the factors, and the registers that each factor takes."""
DMMA_SHAPE = Field(76, 2)
DMMA_SHAPES = (("8x8x4", 2, 2, 4), ("16x8x4", 4, 2, 8), ("16x8x8", 8, 4, 8), ("16x8x16", 16, 8, 8))
PRODUCT_CONDITION = Field(87, 4)
"""A uniform predicate that says whether to add the third operand; 0 is none."""
PRODUCT_SCOREBOARD = Field(84, 3)
"""An asynchronous product that names one commits itself and those before it."""
HGMMA_COLUMNS, HGMMA_TO_FLOAT, HGMMA_READS_REGISTERS = Field(53, 5), Field(75), Field(10)

# --- Division and square root, which ptxas expands: an estimate, refinement, and a call for the hard cases


class Expansion(NamedTuple):
    rule: Rule
    format: Format
    estimate: str
    steps: int
    """How many operations of that format depend on the estimate before the branch around the call."""
    later_steps: int = 0
    """How many behind that branch are part of it. The residual of a small root can be subnormal."""


EXPANSIONS = {
    "div_rn_noftz_f32_slowpath": Expansion(Rule.QUOTIENT, Format.FLOAT, "MUFU.RCP", 5),
    "div_rn_ftz_f32_slowpath": Expansion(Rule.QUOTIENT, Format.FLOAT, "MUFU.RCP", 5),
    "rcp_rn_f32_slowpath": Expansion(Rule.QUOTIENT, Format.FLOAT, "MUFU.RCP", 0),
    "rcp_rn_ftz_f32_slowpath": Expansion(Rule.QUOTIENT, Format.FLOAT, "MUFU.RCP", 0),
    "sqrt_rn_f32_slowpath": Expansion(Rule.ROOT, Format.FLOAT, "MUFU.RSQ", 0, 4),
    "sqrt_rn_ftz_f32_slowpath": Expansion(Rule.ROOT, Format.FLOAT, "MUFU.RSQ", 0, 4),
    "div_rn_f64_full": Expansion(Rule.QUOTIENT, Format.DOUBLE, "MUFU.RCP64H", 8),
    "dblrcp_rn_slowpath_v3": Expansion(Rule.QUOTIENT, Format.DOUBLE, "MUFU.RCP64H", 5),
    "dsqrt_rn_f64_mediumpath_v1": Expansion(Rule.ROOT, Format.DOUBLE, "MUFU.RSQ64H", 8),
    "drsqrt_f64_slowpath_v2": Expansion(Rule.INVERSE_ROOT, Format.DOUBLE, "MUFU.RSQ64H", 5),
}
"""By the end of the called function's name."""
RANGE_TESTS = frozenset({0x03600000, 0x00100000, 0x00400402})
"""The expansions compare the high word of a double with these, as if it were a float."""

# --- The instructions that the checks are made of, with their register and immediate fields empty

TEMPLATES = {
    "MOV": 0xF00_00000000_00000202,
    "MOV immediate": 0xF00_00000000_00000802,
    "MOV uniform": 0x8000F00_00000000_00000C02,
    "IADD3": 0x7FFE000_00000000_00000210,
    "IADD3 immediate": 0x7FFE000_00000000_00000810,
    "IMAD.WIDE.U32 immediate": 0x78E0000_00000000_00000825,
    "LOP3": 0x7800000_00000000_00000212,
    "LOP3 immediate": 0x7800000_00000000_00000812,
    "LOP3 uniform": 0xF800000_00000000_00000C12,
    "PRMT immediate": 0x816,
    "SHF.R.U32.HI immediate": 0x11600_00000000_00000819,
    "VIMNMX.U32 immediate": 0x3FE0000_00000000_00000848,
    "VIMNMX.U32": 0x3FE0000_00000000_00000248,
    "IMNMX.U32 immediate": 0x3800000_00000000_00000817,
    "IMNMX.U32": 0x3800000_00000000_00000217,
    "VIADDMNMX.U32 immediate": 0x3800000_00000000_00000846,
    "ISETP immediate": 0x700070_00000000_0000080C,
    "I2FP.F32.U32.RZ": 0x20D000_00000000_00000245,
    "I2F.U32.RZ": 0x20D000_00000000_00000306,
    "FADD": 0x221,
    "DADD": 0x229,
    "HADD2": 0x230,
    "HADD2.BF16_V2": 0x200000_00000000_00000230,
    "SHFL.BFLY": 0xE0000_0C001F00_00000F89,
    "P2R": 0x803,
    "R2P": 0x804,
    "VOTE.ANY": 0x100_00000000_00000806,
    "MATCH.ANY": 0xE8000_00000000_000003A1,
    "POPC": 0x309,
    "S2R LTMASK": 0x3900_00000000_00000919,
    "LDC": 0x800_00000000_00000B82,
    "REDG.ADD.64": 0x10E500_00000000_0000098E,
    "REDG.MAX": 0x110E100_00000000_0000098E,
    "STL.64": 0x100A00_00000000_00000387,
    "LDL.64": 0x100A00_00000000_00000983,
    "NOP": 0x918,
    "BRA": 0x3800000_00000000_00000947,
    "CALL": 0x3C00000_00000000_00000944,
    "RET": 0x3C00000_00000000_00000950,
}
SHUFFLE_DISTANCE = Field(53, 5)
TRUTH_TABLE, COMPARISON, IS_SIGNED, JOINS_WITH_OR = Field(72, 8), Field(76, 3), Field(73), Field(74)
COMPARISONS = {"<": 1, "==": 2, "<=": 3, ">": 4, "!=": 5, ">=": 6}
