"""Finds where added code would meet a result too early, or overwrite what is still being read.

It shares nothing with the patcher's tables. Only pairs of which one is an added instruction are judged, since ptxas
knows shorter latencies for its own.
"""

import copy

QUEUES = {
    **dict.fromkeys(("LDG", "LD", "STG", "ST", "LDL", "STL", "RED", "REDG", "ATOM", "ATOMG", "LDGSTS"), "memory"),
    **dict.fromkeys(("LDS", "STS", "LDSM", "STSM", "SHFL", "ATOMS"), "shared"),
    **dict.fromkeys(("MUFU", "F2F", "F2I", "I2F", "FRND", "POPC", "FLO", "FCHK"), "special"),
    **dict.fromkeys(("HGMMA", "QGMMA"), "HGMMA"),
    **{name: name for name in ("LDC", "LDCU", "S2R", "S2UR", "MATCH", "DMMA", "MOVM", "QSPC", "SYNCS", "B2R", "REDUX")},
}


def _latency(line, register):
    if register.startswith("U"):
        return 15
    if register.startswith("P"):
        return 14 if line.name == "DSETP" else 13
    if line.name in ("HMMA", "IMMA"):
        return 28
    return 11 if line.name.startswith("D") or "MMA" in line.modifiers else 6


class Timing:
    def __init__(self, architecture):
        doubles = ("DADD", "DMUL", "DFMA", "DSETP") if architecture not in (90, 100) else ()
        self.queues = QUEUES | dict.fromkeys(doubles, "double")
        self.clock, self.commits = 0, 1
        self.fixed = {}  # register -> (cycle, whether added code wrote it)
        self.late = []  # [register, is a write, scoreboards, queue, cycle, whether added code began it]

    def fork(self):
        return copy.deepcopy(self)

    def step(self, line, reads, writes, is_added):
        word, queue = line.word, self.queues.get(line.name)
        stall, stays, waits = word >> 105 & 15, word >> 109 & 1, word >> 116 & 63
        sets_written, sets_read = word >> 110 & 7, word >> 113 & 7
        assert not (stays and stall > 11), line
        self.late = [item for item in self.late if not (item[2] & waits and self.clock >= item[4] + 2)]
        if queue == "HGMMA":  # Each commit has a queue of its own.
            queue, self.commits = self.commits, self.commits + ("gsb0" in line.operands)
        if line.name == "WARPGROUP" and "DEPBAR" in line.modifiers:
            self.late = [
                item for item in self.late if item[3] not in range(1, self.commits - int(line.operands[-1], 16))
            ]
        if is_added and line.name in ("ATOM", "ATOMG"):  # It stands for the program's, behind its stores in one queue.
            self.late = [item for item in self.late if item[1] or item[5] or item[3] not in ("memory", "shared")]
        for register in {*reads, *writes}:
            ready, by_added = self.fixed.get(register, (0, False))
            later = 2 * (queue is not None and register.startswith("R"))
            assert not ((is_added or by_added) and ready and self.clock < ready + later), (register, line)
        for item in list(self.late):
            if item[0] in writes or (item[1] and item[0] in reads):
                assert not (is_added or item[5]), (item, line)
                self.late.remove(item)  # ptxas knows that it is over
        if queue:
            self.late += [[register, True, 0, queue, 0, is_added] for register in writes]
            self.late += [[register, False, 0, queue, 0, is_added] for register in reads if register.startswith("R")]
            for item in self.late:
                # A queue of the program's is in order. The added code may not count on that.
                if item[3] == queue and (item[5] == is_added) and not (is_added and item[2]):
                    boards = (1 << sets_written | (0 if item[1] else 1 << sets_read)) & 63
                    item[2], item[4] = item[2] | boards, item[4] if item[2] else self.clock
        else:
            self.fixed.update((register, (self.clock + _latency(line, register), is_added)) for register in writes)
        self.clock += max(stall, 1)
