"""Runs the kernels of a cubin in the interpreter, plainly and patched."""

import struct

from ciel.detect.nvidia import locate
from native_detectors.nvidia import exchange, report
from native_detectors.nvidia.cubin import Cubin, Tag
from native_detectors.nvidia.discards import sifted
from native_detectors.nvidia.instruction import OPCODE
from native_detectors.nvidia.isa import BRA
from native_detectors.nvidia.lines import Lines
from native_detectors.nvidia.patch import patch
from tests.detect_nvidia.cases import BYTES
from tests.detect_nvidia.listing import disassemble
from tests.detect_nvidia.warp import STACK, Memory, Warp

INPUT, CELLS, CHANGES, LAUNCH = 0x7F00_0000_0000, 0x7F01_FFFF_FFE0, 0x7F03_0000_0000, 41


def parameters(cubin, *pointers):
    """Constant bank 0, as ptxas's code reads it."""
    layouts = {8: (0x160, 0, 0x28, 0x30), 9: (0x210, 0, 0x28, 0x30)}
    start, *offsets = layouts.get(cubin.architecture // 10, (0x380, 0x360, 0x37C, 0x140))
    bank = Memory()
    bank.put(0, bytes(start) + struct.pack(f"<{len(pointers)}Q", *pointers))
    for offset, value in zip(offsets, (32, STACK, LAUNCH), strict=True):
        bank.put(offset, struct.pack("<I", value))
    return bank


def added_in(lines, plain):
    """Says of an offset whether the patcher made its instruction. A displaced one is the program's."""
    displaced = set()
    for line, before in zip(lines, plain, strict=False):
        if OPCODE.of(line.word) == BRA and OPCODE.of(before.word) != BRA:
            start = back = int(line.operands[-1], 16) // 16
            while not (lines[back].name == "BRA" and lines[back].operands == [f"{line.offset + 16:#x}"]):
                back += 1
            moved = lines[start if before.name == "WARPGROUP" else back - 1]
            assert moved[1:5] == before[1:5] and moved.word >> 105 & 31 == before.word >> 105 & 31
            assert moved.word >> 116 & 63 == before.word >> 116 & 63
            displaced.add(moved.offset)
    return lambda offset: offset >= 16 * len(plain) and offset not in displaced


def warp_of(cubin, name, lines, is_added, banks, memory):
    kernel = cubin.kernels[name]
    given_away = [int(line.operands[-1], 16) for line in lines if line.name == "USETMAXREG"]
    limit = min([cubin.figure(Tag.REGCOUNT, kernel), *given_away]) - 2
    return Warp(lines, is_added, limit, cubin.figure(Tag.MIN_STACK_SIZE, kernel), banks, memory, cubin.architecture)


class Bench:
    """All kernels are patched in one file, one after the other, so that nvdisasm runs once."""

    def __init__(self, path, plain, borrow):
        self.cubin = self.patched = Cubin(path.read_bytes())
        self.plain, self.patches, self.source_lines = plain, {}, Lines(self.cubin)
        for name in self.cubin.kernels:
            made = self.patches[name] = patch(self.patched, name, borrow=borrow)
            image, offsets = self.patched.rewritten(made.contents, made.infos)
            for fixup in made.fixups:
                half = (CELLS, CHANGES)[fixup.address] >> 32 * fixup.is_high & 0xFFFFFFFF
                struct.pack_into("<I", image, offsets[fixup.section] + fixup.offset, half)
            self.patched = Cubin(bytes(image))
        self.path = path.with_suffix(f".{borrow}.cubin")
        self.path.write_bytes(self.patched.data)
        self.lines = disassemble(self.path)

    def run(self, name, inputs):
        """Returns the events, having seen that all else is as in a plain run."""
        made, warps = self.patches[name], []
        for cubin, lines in ((self.cubin, self.plain[name]), (self.patched, self.lines[name])):
            memory = Memory()
            memory.put(INPUT, b"".join((data * (BYTES // len(data) + 1))[:BYTES] for data in inputs))
            memory.put(CELLS, bytes(made.cell_bytes))
            memory.put(CHANGES, bytes(8))
            banks = {0: parameters(cubin, INPUT, INPUT + 3 * BYTES), 2: Memory()}
            banks[2].put(0, cubin.content(cubin.named.get(f".nv.constant2.{name}")))
            warps.append(warp_of(cubin, name, lines, added_in(lines, self.plain[name]), banks, memory).run())
        before, self.warp = warps
        for register, value in before.state.items():
            if made.borrows or not register.startswith("R") or int(register[1:]) < before.limit:
                assert (self.warp.state[register] == value).all(), register
        cells = struct.iter_unpack("<QI4x", self.warp.memory.take(CELLS, made.cell_bytes))
        counts = tuple(exchange.Count(cell, n, ~first & 0xFFFFFFFF) for cell, (n, first) in enumerate(cells) if n)
        assert self.warp.memory.take(CHANGES, 8) == struct.pack("<Q", sum(count.events for count in counts))
        self.warp.memory.put(CELLS, bytes(made.cell_bytes))
        self.warp.memory.put(CHANGES, bytes(8))
        assert (self.warp.memory, self.warp.shared) == (before.memory, before.shared)
        record = sifted(self.cubin, made.places, exchange.Record(1, 1, counts=counts))
        events, _, self.notes = report.interpret(
            [(report.Answer(name, places=made.places), record)],
            [],
            lambda _, place: locate(self.cubin, self.source_lines, place, self.path.parent),
            lambda names: {name: name for name in names},
        )
        return events

    def output(self, size):
        return self.warp.memory.take(INPUT + 3 * BYTES, size)
