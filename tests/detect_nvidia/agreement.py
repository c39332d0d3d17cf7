"""Compares the decoder with nvdisasm's text of an instruction."""

import re

from native_detectors.nvidia import instruction, isa
from native_detectors.nvidia.architectures import HOPPER
from native_detectors.nvidia.decode import UnknownVariantError, accumulators, is_variable
from native_detectors.nvidia.function import may_read, overwritten, written
from native_detectors.nvidia.site import Format, Part, Rule
from native_detectors.nvidia.sums import condition, uniform_predicates_set
from native_detectors.nvidia.survey import site_of

FLOATING = re.compile(r"[FD](ADD|MUL|FMA|SETP?|MNMX)|H(ADD|MUL|FMA|SETP?|MNMX)2|MUFU|F2F|F2FP|F2I|I2F|FRND|[HD]MMA")
_FORMATS = {"F16": Format.HALF, "BF16": Format.BFLOAT16, "F32": Format.FLOAT, "F64": Format.DOUBLE}
_FORMATS |= {"BF16_V2": Format.BFLOAT16, "TF32": Format.FLOAT, "RCP64H": Format.DOUBLE, "RSQ64H": Format.DOUBLE}
_NO_RESULT = re.compile(r"BRX|RET|CALL|WARPSYNC|BAR|NANOSLEEP")
_REGISTER = re.compile(r"[-|~]*(U?R)(\d+)\|?(?:\.([HB]\w+))?")


def _formats(line):
    """Of the operands and of the result."""
    named = [_FORMATS[item] for item in line.modifiers if item in _FORMATS]
    usual = {"D": Format.DOUBLE, "H": Format.HALF}.get(line.name[0], Format.FLOAT)
    if line.name == "F2FP" and not named:  # Ampere leaves the usual formats out.
        named = [Format.HALF]
    if line.name in ("F2F", "F2FP", "HMMA") or named == [Format.FLOAT]:
        return (*named[1:], usual)[0], named[0]
    return (*named, usual)[0], (*named, usual)[0]


def result_registers(line):
    first = next(
        (item for item in line.operands[: 3 if "IMNMX" in line.name else 2] if not re.fullmatch(r"U?P\w", item)), ""
    )
    if not re.fullmatch(r"R\d+", first) or _NO_RESULT.fullmatch(line.name) or line.name in ("R2P", "FCHK"):
        return range(0)
    has = set(line.modifiers).intersection
    if line.name[1:] == "MMA":
        width = 8 if line.name == "DMMA" and line.modifiers[0] not in ("8x8x4", "884") else 2 if has({"F16"}) else 4
    elif line.name in ("F2F", "I2F", "FRND", "F2I"):
        wide = {"S64", "U64"} if line.name == "F2I" else {"F64"}
        names_both = line.name == "F2F" and not has({"RM", "RP", "RZ"})
        width = 1 + bool(wide.intersection(line.modifiers[-2:-1] if names_both else line.modifiers))
    elif kind := _atomic_type(line):
        width = kind[1] * (1 + kind[0].exponent_bits + kind[0].fraction_bits) // 32
    elif line.name == "LDSM":
        width = int(line.modifiers[-1]) if line.modifiers[-1].isdecimal() else 1
    else:
        is_wide = has({"64", "WIDE", "F64"}) or (line.name == "IMNMX" and has({"S64", "U64"}))
        is_wide = is_wide or line.name in ("DADD", "DMUL", "DFMA", "CS2R", "FADD2", "FMUL2", "FFMA2")
        width = 4 if has({"128"}) else 2 if is_wide else 1
    return range(int(first[1:]), int(first[1:]) + width)


def _atomic_type(line):
    """The format and the count of a floating-point atomic's values, or None."""
    matches = (re.fullmatch(r"(B?F\d\d)(?:x(\d))?", item) for item in line.modifiers)
    found = [(_FORMATS[match[1]], int(match[2] or 1)) for match in matches if match]
    return found[0] if found and re.fullmatch("(RED|ATOM)G?", line.name) else None


def _compare_atomic(site, line):
    assert site.instruction == f"{line.name}.{line.modifiers[1]} {line.operands[-1]}", line
    assert (site.inputs[0].format, len(site.elements)) == _atomic_type(line), line
    is_out_of_reach = line.name == "REDG" and "SYS" in line.modifiers
    assert (site.rule is Rule.ATOMIC) == ("ADD" in line.modifiers and not is_out_of_reach), line
    return "checked"


def _compare_eight_bits(site, line, sources):
    after, before = ({"F16": "half", "F32": "float"}.get(item, item.lower()) for item in line.modifiers[-3:-1])
    assert site.operation == f"{before} to {after}", line
    assert after == "half" or not any(match[3] for match in sources), line
    assert site.ignores_negatives == ("RELU" in line.modifiers and after != "half"), line
    merges = "MERGE" in line.modifiers[-1] and line.operands[-1] != "RZ"
    named = {match[1] + match[2] for match in sources[: len(sources) - merges]}
    assert {f"{item.space.value}{item.number}" for item in site.inputs if is_variable(item)} == named, line
    return "checked"


def compare(architecture, line):
    """Returns `checked`, `unchecked` or `other`."""
    if (may_write := written(architecture, line.word)) is not None:
        assert set(result_registers(line)) <= set(may_write), line
    assert set(overwritten(line.word)) - {instruction.RZ} <= set(result_registers(line)), line
    named = [int(number) for item in line.operands for number in re.findall(r"(?<![A-Z])R(\d+)", item)]
    assert set(named[bool(result_registers(line)) :]) <= may_read(line.word), line
    if line.name == "BRA":
        assert architecture.target(line.word, line.offset) == int(line.operands[-1], 16), line
        assert architecture.aimed(line.word, line.offset, int(line.operands[-1], 16)) == line.word, line
    if architecture is HOPPER and line.name not in ("BRA", "HGMMA", "QGMMA"):
        firsts = line.operands[: 3 if re.fullmatch("UIADD3|ULEA", line.name) else 2]
        changed = {int(item[2]) for item in firsts if re.fullmatch(r"UP\d", item)}
        assert changed <= uniform_predicates_set(line.word), line
    if line.name in ("HGMMA", "QGMMA"):
        [named] = [item for item in line.operands if "UP" in item] or ["UPT"]
        assert f"{'!' * (condition(line.word) > 7)}UP{condition(line.word) & 7}".replace("7", "T") == named, line
        assert (isa.PRODUCT_SCOREBOARD.of(line.word) != instruction.NO_SCOREBOARD) == ("gsb0" in line.operands), line
    if line.name in ("HGMMA", "QGMMA") and line.operands[0] != "RZ":
        text, values = accumulators(line.word)
        assert text == f"{line.name}.{line.modifiers[0].rpartition('x')[0]} {line.operands[0]}", line
        assert (len(values), values[0].format) == (int(text.split()[0].split("x")[1]) // 2, _FORMATS[line.modifiers[1]])
    try:
        site = site_of(architecture, line.word, line.offset)
    except UnknownVariantError:
        return "unchecked"
    results = result_registers(line)
    sources = [match for item in line.operands[bool(results) :] if (match := _REGISTER.fullmatch(item))]
    if not site:
        assert not ((FLOATING.fullmatch(line.name) or _atomic_type(line)) and sources), line
        return "other"
    if site.operation.startswith("atomic"):
        return _compare_atomic(site, line)
    if {"E4M3", "E5M2"} & set(line.modifiers):
        return _compare_eight_bits(site, line, sources)
    assert re.split(r"[. ]", site.instruction)[0] == line.name and FLOATING.fullmatch(line.name), line
    assert f"{'!' * (site.guard > 7)}P{site.guard & 7}".replace("7", "T") == line.guard, line
    assert site.flushes == ("FTZ" in line.modifiers), line
    operand_format, result_format = _formats(line)
    if site.shadow is not None:
        assert site.width == len(results) or line.operands[0] == "RZ", line
        assert {element.result.format for element in site.elements} == {result_format}, line
        assert not any(re.fullmatch(r"P\d", item) for item in line.operands[:2]), line
        assert site.reads_predicate == any(re.fullmatch(r"!?P\d", item) for item in line.operands), line
    if line.name[1:] == "MMA":
        assert line.modifiers[0].replace("x", "") in site.instruction.replace("x", ""), line
        assert {value.format for value in site.tile} == {operand_format}, line
        assert re.findall(r"R\d+", site.instruction)[1:] == [match[1] + match[2] for match in sources], line
        rows, columns, depth = re.fullmatch(r"(16|8)x?(8)x?(\d+)", line.modifiers[0]).groups()
        assert 32 * len(site.tile) == (int(rows) + int(columns)) * int(depth), line
        return "checked"
    expected = set()
    for match in sources:
        is_packed, is_short = line.name[0] == "H", operand_format in (Format.HALF, Format.BFLOAT16)
        parts = {"H0_H0": [Part.LOW], "H1_H1": [Part.HIGH], "H1": [Part.HIGH]}.get(match[3])
        is_pair = operand_format is Format.DOUBLE and line.name != "MUFU"
        usual = [Part.LOW, Part.HIGH][: 1 + is_packed] if is_short else [Part.PAIR if is_pair else Part.WORD]
        expected |= {(match[1], int(match[2]), part, operand_format) for part in parts or usual}
    seen = {(item.space.value, item.number, item.part, item.format) for item in site.inputs if is_variable(item)}
    if line.name == "I2F":
        part = Part.PAIR if {"S64", "U64"} & set(line.modifiers) else Part.WORD
        expected, seen = {(*item[:2], part) for item in expected}, {item[:3] for item in seen}
    assert seen == expected, (line, seen)
    if line.name in ("FFMA", "DFMA"):
        signs = [(item.negated, item.absolute) for item in site.inputs if is_variable(item)]
        assert signs == [("-" in match[0], "|" in match[0]) for match in sources], line
    return "checked"
