"""Runs one warp through nvdisasm's text of a kernel. It knows the instructions that the checks and planted.cu use.

The meaning of each is this file's reading of how ptxas uses it, which the tests confirm only by getting the right
results from ptxas's own code. Lanes that part at a branch run one after the other and never meet again.
"""

import operator
import re

import numpy as np

from tests.detect_nvidia.timing import Timing

LANES = np.arange(32)
STACK = 0xFFF000
_OPERAND = re.compile(r"([-~!]?)(\|?)(U?[RP](?:\d+|Z|T))\|?(?:\.(\w+))?")
_CONSTANT = re.compile(r"([-~]?)(\|?)c\[(\w+)\]\[(0x\w+)\]\|?")
_RELATIONS = {name.upper(): getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}
_IDLE = {"NOP", "BSSY", "BSYNC", "BAR", "WARPSYNC", "WARPGROUP", "FENCE", "MEMBAR", "USETMAXREG", "YIELD", "CCTL"}
_FUNCTIONS = {"RCP": np.reciprocal, "RSQ": lambda x: 1 / np.sqrt(x)}
_TINY = 2.0**-126


def _lanes(value):
    return np.broadcast_to(np.asarray(value).astype(np.int64) & 0xFFFFFFFF, 32)


def _signed(value):
    return (value ^ 1 << 31) - (1 << 31)


def _to_real(bits, form):
    if form == "E5M2":
        bits, form = bits << 8, "F16"
    if form == "E4M3":
        return np.where(bits & 127 == 127, np.nan, 256 * _to_real((bits & 128) << 8 | (bits & 127) << 7, "F16"))
    if form == "BF16":
        bits, form = bits << 16, "F32"
    size = int(form[1:]) // 8
    return np.asarray(bits).astype(f"u{size}").view(f"f{size}").astype(np.longdouble)


def _to_bits(value, form):
    if form[0] == "E":  # It saturates, and here rounds towards zero.
        steps = _to_real(np.arange(0x7F if form == "E4M3" else 0x7C), form)
        return np.where(np.isnan(value), 0x7F, np.searchsorted(steps, abs(value), "right") - 1 | np.signbit(value) << 7)
    if form == "BF16":
        bits = _to_bits(value, "F32")
        return np.where(np.isnan(value), 0x7FFF, bits + 0x7FFF + (bits >> 16 & 1) >> 16)
    size = int(form[1:]) // 8
    bits = value.astype(f"f{size}").view(f"i{size}").astype(np.int64)
    return bits if size == 8 else np.where(np.isnan(value), (1 << 8 * size - 1) - 1, bits & (1 << 8 * size) - 1)


def _flushed(value):
    return np.where(abs(value) < _TINY, np.copysign(0, value), value)


class Memory(dict):
    """Bytes by address."""

    def put(self, address, data):
        self.update(enumerate(data, address))

    def take(self, address, size):
        return bytes(self[at] for at in range(address, address + size))


class Warp:
    def __init__(self, lines, is_added, limit, stack, banks, memory, architecture, seed=0):
        """`limit` is the first register that it may not use, and `stack` the bytes that it has for that."""
        self.lines, self.is_added, self.limit, self.stack = lines, is_added, limit, stack
        self.banks, self.memory, self.shared, self.local = banks, memory, Memory(), Memory()
        random = np.random.default_rng(seed)
        self.state = {f"R{n}": random.integers(0, 1 << 32, 32) for n in range(255)}
        self.state |= {f"P{n}": random.integers(0, 2, 32) for n in range(7)}
        self.state |= {f"UR{n}": _lanes(0) for n in range(63)} | {f"UP{n}": _lanes(0) for n in range(7)}
        self.steps = self.reductions = 0
        self.architecture = architecture

    def run(self):
        paths = [(0, np.ones(32, bool), Timing(self.architecture))]
        with np.errstate(all="ignore"):
            while paths:
                offset, self.active, timing = paths.pop()
                while self.active.any():
                    line, self.reads, self.writes = self.lines[offset // 16], set(), set()
                    self.steps += 1
                    self.mask = self.active & (self.get(line.guard) != 0)
                    to = self._execute(line)
                    timing.step(line, self.reads, self.writes, self.is_added(offset))
                    if to is not None and self.mask.any() and (self.mask != self.active).any():
                        assert not self.is_added(offset), f"a check makes the warp diverge: {line}"
                        paths.append((offset + 16, self.active & ~self.mask, timing.fork()))
                        self.active = self.mask
                    offset = to if to is not None and self.mask.any() else offset + 16
        return self

    def _execute(self, line):
        self.modifiers = line.modifiers
        name = line.name.removeprefix("U") if line.name not in _IDLE else "NOP"
        operands = line.operands
        if name in ("IADD3", "IADD", "VIMNMX", "IMNMX"):  # Blackwell's text names the predicates that go unused.
            operands = [item for item in operands[:-1] if item not in ("PT", "UPT")] + operands[-1:]
        return getattr(self, name)(*operands)

    def has(self, *modifiers):
        return any(item in self.modifiers for item in modifiers)

    def _name(self, operand, index, used):
        letters, number = re.match(r"(U?[RP])(\w+)", operand).groups()
        if not number.isdecimal():
            return None
        assert letters != "R" or int(number) + index < self.limit, operand
        used.add(name := f"{letters}{int(number) + index}")
        return name

    def raw(self, operand, index=0):
        if match := _CONSTANT.fullmatch(operand):
            data = self.banks[int(match[3], 16)].take(int(match[4], 16) + 4 * index, 4)
            return _lanes(int.from_bytes(data, "little"))
        name = self._name(_OPERAND.fullmatch(operand)[3], index, self.reads)
        return self.state[name] if name else _lanes(operand.endswith("PT"))

    def get(self, operand):
        if not (_OPERAND.fullmatch(operand) or _CONSTANT.fullmatch(operand)):
            return _lanes(int(operand, 16))
        value = self.raw(operand)
        return _lanes({"-": -value, "~": ~value, "!": 1 - value}.get(operand[0], value))

    def wide(self, operand):
        if operand.lstrip("-").startswith("0x"):
            return np.full(32, int(operand, 16) % 2**64, np.uint64).astype(np.int64)
        return self.raw(operand) | self.raw(operand, 1) << 32

    def put(self, operand, value, words=1, index=0):
        for word in range(words):
            if name := self._name(operand, index + word, self.writes):
                self.state[name] = np.where(
                    self.mask, _lanes(np.asarray(value).astype(np.int64) >> 32 * word), self.state[name]
                )

    def real(self, operand, form="F32", half=0):
        if not (match := _OPERAND.fullmatch(operand) or _CONSTANT.fullmatch(operand)):
            return np.full(
                32, np.array(float(operand.replace("QNAN", "nan")), "f8" if form == "F64" else "f4"), np.longdouble
            )
        sign, absolute, _, swizzle = match.groups()
        half = {"H0_H0": 0, "H1_H1": 1, "H1": 1}.get(swizzle, half)
        value = _to_real(self.wide(operand) if form == "F64" else self.raw(operand) >> 16 * half, form)
        value = _flushed(value) if self.has("FTZ") else value
        return (-1 if sign else 1) * (abs(value) if absolute else value)

    def put_real(self, operand, value, form="F32"):
        self.put(operand, _to_bits(_flushed(value) if self.has("FTZ") else value, form), 1 + (form == "F64"))

    # --- Control

    def NOP(self, *_):
        pass

    def EXIT(self):
        self.active = self.active & ~self.mask

    def BRA(self, *operands):
        self.mask = self.mask & (self.get(operands[0]) != 0 if len(operands) > 1 else True)
        return int(operands[-1], 16)

    CALL = BRA

    def RET(self, link, base):
        [to] = set(self.wide(link)[self.mask])
        return int(to) + int(base, 16)

    # --- Integers and predicates

    def MOV(self, result, source):
        self.put(result, self.wide(source) if self.has("64") else self.get(source), 1 + self.has("64"))

    R2UR = MOV

    def CS2R(self, result, _):
        self.put(result, 0, 2)

    def S2R(self, result, special):
        self.put(result, {"SR_TID.X": LANES, "SR_LANEID": LANES, "SR_LTMASK": (1 << LANES) - 1}.get(special, 0))

    S2UR = S2R

    def _sum(self, result, operands, terms):
        carries = [item for item in operands if "P" in item]
        total = sum(terms) + (sum(map(self.get, carries)) if self.has("X") else 0)
        self.put(result, total)
        if carries and not self.has("X"):
            self.put(carries[0], total >> 32 != 0)

    def IADD3(self, result, *operands):
        terms = [item for item in operands if "P" not in item]
        if self.has("64"):
            return self.put(result, sum(self.wide(item) * (-1 if item[:2] == "-R" else 1) for item in terms), 2)
        negated = [self.get("~" + item[1:]) + 1 if re.match("-U?R", item) else self.get(item) for item in terms]
        return self._sum(result, operands, negated)

    VIADD = IADD = IADD3

    def IMAD(self, result, a, b, c, *carry):
        a, b = (self.get(item) if self.has("U32") else _signed(self.get(item)) for item in (a, b))
        if self.has("WIDE", "HI"):
            total = a * b + self.wide(c)
            self.put(result, total >> 32 * self.has("HI"), 1 + self.has("WIDE"))
        else:
            self._sum(result, carry, [a * b, self.get(c)])

    def LEA(self, result, *operands):
        a, b, *high, shift = (self.get(item) for item in operands if "P" not in item)
        shifted = (a | (high[0] if high else 0) << 32) << shift >> 32 if self.has("HI") else a << shift
        self._sum(result, operands, [_lanes(shifted), b])

    def SHF(self, result, low, shift, high):
        both, shift = (self.get(low) | self.get(high) << 32), np.minimum(self.get(shift), 32)
        right = both >> shift if self.has("S32") else (both.astype("u8") >> shift.astype("u8")).astype("i8")
        self.put(result, (both << shift if self.has("L") else right) >> 32 * self.has("HI"))

    def _table(self, table, a, b, c):
        rows = (row for row in range(8) if int(table, 16) >> row & 1)
        return _lanes(sum((a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) for row in rows))

    def LOP3(self, *operands):
        *predicate, result, a, b, c, table, _ = operands
        value = self._table(table, self.get(a), self.get(b), self.get(c))
        self.put(result, value)
        for item in predicate:
            self.put(item, value != 0)

    def PLOP3(self, result, _, a, b, c, table, __):
        self.put(result, self._table(table, self.get(a), self.get(b), self.get(c)) & 1)

    def PRMT(self, result, low, selector, high):
        both, selector = self.get(low) | self.get(high) << 32, self.get(selector)
        self.put(result, sum((both >> 8 * (selector >> 4 * at & 7) & 255) << 8 * at for at in range(4)))

    def SEL(self, result, a, b, predicate):
        get = self.wide if self.has("64") else self.get
        self.put(result, np.where(self.get(predicate), get(a), get(b)), 1 + self.has("64"))

    def _ordered(self, value):
        return _lanes(value) if self.has("U32") else _signed(_lanes(value))

    def VIADDMNMX(self, result, a, b, c, least):
        a, c = self._ordered(self.get(a) + self.get(b)), self._ordered(self.get(c))
        self.put(result, np.where(self.get(least), np.minimum(a, c), np.maximum(a, c)))

    def VIMNMX(self, result, a, b, least):
        self.VIADDMNMX(result, a, "RZ", b, least)

    IMNMX = VIMNMX

    def _join(self, result, value, other):
        self.put(result, (np.logical_or if self.has("OR") else np.logical_and)(value, self.get(other)))

    def ISETP(self, result, _, a, b, other, of_low_words=None):
        a, b = self._ordered(self.get(a)), self._ordered(self.get(b))
        holds = _RELATIONS[self.modifiers[0]](a, b)
        self._join(result, np.where(a == b, self.get(of_low_words), holds) if of_low_words else holds, other)

    def P2R(self, result, _, rest, mask):
        chosen = [n for n in range(7) if int(mask, 16) >> n & 1]
        self.put(result, self.get(rest) & ~int(mask, 16) | sum(self.get(f"P{n}") << n for n in chosen))

    def R2P(self, _, source, mask):
        for n in (n for n in range(7) if int(mask, 16) >> n & 1):
            self.put(f"P{n}", self.get(source) >> n & 1)

    def VOTE(self, result, source):
        assert self.modifiers == ["ANY"]
        self.put(result, self.get(source)[self.mask].any())

    def MATCH(self, result, source):
        value = self.get(source)
        self.put(result, (((value[:, None] == value) & self.mask) << LANES).sum(axis=1))

    def SHFL(self, _, result, source, distance, __):
        assert self.modifiers == ["BFLY"] and self.mask.all()
        self.put(result, self.get(source)[LANES ^ self.get(distance)])

    def POPC(self, result, source):
        self.put(result, [int(item).bit_count() for item in self.get(source)])

    # --- Memory

    def _size(self):
        return 16 if self.has("128") else 8 if self.has("64") else 2 if self.has("U16") else 1 if self.has("U8") else 4

    def _address(self, operand, is_wide=False):
        terms = re.search(r"\[([^\[]*)\]$", operand)[1].split("+")
        return sum(self.wide(item) if is_wide and item[0] == "R" else self._scaled(item) for item in terms)

    def _scaled(self, term):
        return _signed(self.get(term)) * int(term.partition(".X")[2] or 1)

    def _load(self, result, memory, addresses):
        size = self._size()
        data = [memory.take(int(at), size) if on else bytes(size) for at, on in zip(addresses, self.mask, strict=True)]
        for index in range(max(1, size // 4)):
            self.put(result, [int.from_bytes(item[4 * index : 4 * index + 4], "little") for item in data], 1, index)

    def _store(self, memory, addresses, source):
        words = np.array([self.raw(source, index) for index in range(max(1, self._size() // 4))]).astype("u4")
        for lane in LANES[self.mask]:
            memory.put(int(addresses[lane]), words[:, lane].tobytes()[: self._size()])

    def _on_stack(self, operand):
        addresses = self._address(operand)
        assert (STACK - self.stack <= addresses[self.mask]).all() and (
            addresses[self.mask] + self._size() <= STACK
        ).all()
        return addresses + (LANES << 32)

    def LDC(self, result, operand):
        self._load(result, self.banks[int(operand[2:5], 16)], self._address(operand))

    LDCU = LDC

    def LDG(self, result, operand):
        self._load(result, self.memory, self._address(operand, True))

    def STG(self, operand, source):
        self._store(self.memory, self._address(operand, True), source)

    LD, ST = LDG, STG

    def LDS(self, result, operand):
        self._load(result, self.shared, self._address(operand))

    def STS(self, operand, source):
        self._store(self.shared, self._address(operand), source)

    def LDL(self, result, operand):
        self._load(result, self.local, self._on_stack(operand))

    def STL(self, operand, source):
        self._store(self.local, self._on_stack(operand), source)

    def _update(self, memory, addresses, words, change):
        """Lane by lane. `change` gets the lane and its words; all lanes' words as they were are returned."""
        old = np.zeros((32, words), "u4")
        for lane in LANES[self.mask]:
            old[lane] = np.frombuffer(memory.take(int(addresses[lane]), 4 * words), "u4")
            memory.put(int(addresses[lane]), change(lane, old[lane]).tobytes())
        return old.T

    def _words(self, operand, count):
        return np.array([self.raw(operand, index) for index in range(count)], "u4").T.copy()

    def _swap(self, result, memory, addresses, expected, new):
        words = self._size() // 4
        expected, new = self._words(expected, words), self._words(new, words)
        old = self._update(memory, addresses, words, lambda at, held: new[at] if all(held == expected[at]) else held)
        succeeded = [(expected == old.T).all(axis=1), 0][:words]
        for index, word in enumerate(succeeded if self.has("CAST") else old):
            self.put(result, word, 1, index)

    def ATOMS(self, result, operand, expected, new):
        self._swap(result, self.shared, self._address(operand), expected, new)

    def ATOMG(self, succeeded, result, operand, *sources):
        addresses = self._address(operand, True)
        if self.has("CAS"):
            return self._swap(result, self.memory, addresses, *sources)
        form, _, count = self.modifiers[2].partition("x")
        size = int(form[-2:]) // 8
        words, unit = size * int(count or 1) // 4, f"u{size}"
        given, join = self._words(sources[0], words), np.add if self.has("ADD") else np.fmax

        def change(lane, held):
            values = (_to_real(item.view(unit).astype("i8"), form) for item in (held, given[lane]))
            return _to_bits(join(*values), form).astype(unit)

        self.put(succeeded, is_global := addresses >> 32 != 0)
        self.mask = self.mask & is_global
        for index, word in enumerate(self._update(self.memory, addresses, words, change)):
            self.put(result, word, 1, index)
        return None

    ATOM = ATOMG

    def QSPC(self, result, _, operand):
        """The generic address of shared memory is its offset."""
        self.put(result, self.has("S") & (self._address(operand, True) >> 32 == 0))

    def REDG(self, operand, source):
        if self.has("RN"):
            return self.ATOMG("PT", "RZ", operand, source)
        addresses, size = self._address(operand, True), self._size()
        values = self.wide(source) if size == 8 else self.get(source)
        for lane in LANES[self.mask]:
            old, new = int.from_bytes(self.memory.take(int(addresses[lane]), size), "little"), int(values[lane])
            self.memory.put(
                int(addresses[lane]), (old + new if self.has("ADD") else max(old, new)).to_bytes(size, "little")
            )
            self.reductions += 1
        return None

    RED = REDG

    # --- Floating point

    def _arithmetic(self, form, compute, result, *operands):
        if form != "packed":
            return self.put_real(result, compute(*(self.real(item, form) for item in operands)), form)
        form = "BF16" if self.has("BF16_V2") else "F16"
        halves = []
        for half in (0, 1):
            # An immediate is printed as two numbers, the high one first.
            numbers = [index for index, item in enumerate(operands) if not _OPERAND.fullmatch(item)]
            chosen = [item for index, item in enumerate(operands) if index not in numbers[half : half + 1]]
            halves.append(compute(*(self.real(item, form, half) for item in chosen)))
        if self.has("F32"):
            return self.put_real(result, halves[0])
        return self.put(result, _to_bits(halves[0], form) | _to_bits(halves[1], form) << 16)

    def __getattr__(self, name):
        if not (match := re.fullmatch(r"([FDH])(ADD|MUL|FMA)2?", name)):
            raise AttributeError(name)
        compute = {"ADD": operator.add, "MUL": operator.mul, "FMA": lambda a, b, c: a * b + c}[match[2]]
        return lambda *operands: self._arithmetic({"F": "F32", "D": "F64", "H": "packed"}[match[1]], compute, *operands)

    def FSETP(self, result, _, a, b, other, form="F32"):
        a, b, relation = self.real(a, form), self.real(b, form), self.modifiers[0]
        ordered = _RELATIONS[relation[:2]](a, b) if relation != "NAN" else False
        self._join(result, np.where(np.isnan(a) | np.isnan(b), len(relation) == 3, ordered), other)

    def DSETP(self, *operands):
        self.FSETP(*operands, "F64")

    def FSEL(self, result, a, b, predicate):
        a, b = (self.raw(item) if item[0] == "R" else _to_bits(self.real(item), "F32") for item in (a, b))
        self.put(result, np.where(self.get(predicate), a, b))

    def FMNMX(self, result, a, b, least):
        a, b = self.real(a), self.real(b)
        self.put_real(result, np.where(self.get(least), np.fmin(a, b), np.fmax(a, b)))

    def FCHK(self, result, a, b):
        a, b = abs(self.real(a)), abs(self.real(b))
        self.put(result, ~((np.minimum(a, b) > 2.0**-50) & (np.maximum(a, b) < 2.0**50)))

    def MUFU(self, result, source):
        function = _FUNCTIONS[self.modifiers[0][:3]]
        if not self.modifiers[0].endswith("64H"):
            return self.put_real(result, _flushed(function(_flushed(self.real(source)))))
        value = _to_real(self.get(source) << 32, "F64")
        value = function(np.where(abs(value) < 2.0**-1022, np.copysign(0, value), value))
        return self.put(result, _to_bits(np.where(abs(value) < 2.0**-1022, 0, value), "F64") >> 32)

    def F2F(self, result, source):
        self.put_real(result, self.real(source, self.modifiers[1]), self.modifiers[0])

    def F2FP(self, result, *operands):
        if self.has("UNPACK_B"):
            high, low = (_to_real(self.get(operands[0]) >> shift & 255, self.modifiers[-2]) for shift in (8, 0))
        elif self.has("UNPACK_B_MERGE_C"):
            high, low = (self.real(operands[0], "F16", half) for half in (1, 0))
        else:
            high, low = map(self.real, operands[:2])
        if self.has("SATFINITE"):
            form = self.modifiers[-3]
            return self.put(result, self.get(operands[-1]) << 16 | _to_bits(high, form) << 8 | _to_bits(low, form))
        form = "BF16" if self.has("BF16") else "F16"
        return self.put(result, _to_bits(high, form) << 16 | _to_bits(low, form))

    def F2I(self, result, source):
        self.put(result, np.clip(np.nan_to_num(self.real(source)), -(2**31), 2**31 - 1))

    def I2FP(self, result, source):
        if self.modifiers in (["F32", "S32"], []):
            return self.put_real(result, self.get(source).astype(np.uint32).astype(np.int32).astype(float))
        assert self.modifiers[-2:] == ["U32", "RZ"]
        exact = _to_bits(self.get(source).astype(np.longdouble), "F64") & -(1 << 29)
        return self.put_real(result, _to_real(exact, "F64"))

    I2F = I2FP

    def _fragment(self, operand, form, count):
        """By lane, then by place in the lane's registers."""
        if form == "F64":
            columns = [self.raw(operand, 2 * at) | self.raw(operand, 2 * at + 1) << 32 for at in range(count)]
        else:
            each = 1 if form == "F32" else 2
            columns = [self.raw(operand, at // each) >> 16 * (at % each) for at in range(count)]
        return _to_real(np.array(columns).T, form)

    def HMMA(self, result, a, b, c):
        assert self.modifiers[0] == "16816"
        form, factors = self.modifiers[1], "BF16" if self.has("BF16") else "F16"
        a = self._fragment(a, factors, 8).reshape(8, 4, 2, 2, 2).transpose(3, 0, 2, 1, 4).reshape(16, 16)
        b = self._fragment(b, factors, 4).reshape(8, 4, 2, 2).transpose(2, 1, 3, 0).reshape(16, 8)
        product = (a[:, :, None] * b).sum(axis=1).reshape(2, 8, 4, 2).transpose(1, 2, 0, 3).reshape(32, 4)
        bits = _to_bits(product + self._fragment(c, form, 4), form).T
        for index, word in enumerate(bits if form == "F32" else bits[::2] | bits[1::2] << 16):
            self.put(result, word, 1, index)

    def DMMA(self, result, a, b, c):
        a, b = self._fragment(a, "F64", 1).reshape(8, 4), self._fragment(b, "F64", 1).reshape(8, 4).T
        bits = _to_bits((a[:, :, None] * b).sum(axis=1).reshape(32, 2) + self._fragment(c, "F64", 2), "F64").T
        for index, pair in enumerate(bits):
            self.put(result, pair, 2, 2 * index)

    def _tile(self, descriptor, form, rows):
        """Of a matrix whose rows lie along the sum, without swizzling."""
        start, across, down = (descriptor >> shift & 0x3FFF for shift in (0, 16, 32))
        places = (start + row // 8 * down + half * across + row % 8 for row in range(rows) for half in (0, 1))
        data = b"".join(self.shared.take(16 * int(place), 16) for place in places)
        return _to_real(np.frombuffer(data, "u1" if form[0] == "E" else "u2").astype("i8"), form).reshape(rows, -1)

    def HGMMA(self, result, descriptors, added, *rest):
        """The first warp's share."""
        shape, form, *factors = self.modifiers
        columns, first = int(shape.split("x")[1]), re.search(r"UR\d+", descriptors)[0]
        a, b = (self.raw(first, index)[0] | self.raw(first, index + 1)[0] << 32 for index in (0, 2))
        factors = (factors or ["F16"]) * 2
        a, b = self._tile(a, factors[0], 16), self._tile(b, factors[1], columns)
        sums = (a[:, None] * b).sum(axis=2).reshape(2, 8, -1, 4, 2).transpose(1, 3, 2, 0, 4).reshape(32, -1)
        bits = _to_bits(sums + (0 if "!UPT" in rest else self._fragment(added, form, columns // 2)), form).T
        for index, word in enumerate(bits if form == "F32" else bits[::2] | bits[1::2] << 16):
            self.put(result, word, 1, index)

    QGMMA = HGMMA
