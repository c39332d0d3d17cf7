import io
import re
import subprocess
from collections import Counter
from dataclasses import replace
from operator import and_, or_
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from ciel.toolchain.compiler import toolkit_folder
from native_detectors.nvidia import RefusalError, instruction, isa, products, resources
from native_detectors.nvidia import operations as op
from native_detectors.nvidia.architectures import ARCHITECTURES, HOPPER
from native_detectors.nvidia.assembler import Assembler
from native_detectors.nvidia.cubin import Cubin, Tag
from native_detectors.nvidia.decode import UnknownVariantError
from native_detectors.nvidia.function import read_function
from native_detectors.nvidia.lines import Lines
from native_detectors.nvidia.patch import Patch, patch
from native_detectors.nvidia.site import FROM_ZERO, Format, Rule
from native_detectors.nvidia.survey import site_of, survey
from tests.detect_nvidia.agreement import compare
from tests.detect_nvidia.listing import NVDISASM, disassemble

HERE = Path(__file__).parent


def read(path):
    return Cubin(path.read_bytes())


def patched(cubin, name, **options):
    made = patch(cubin, name, **options)
    return made, Cubin(bytes(cubin.rewritten(made.contents, made.infos)[0]))


@pytest.fixture(scope="module")
def variants(compile_cubin):
    return compile_cubin(HERE / "variants.cu")


def test_the_decoder_agrees_with_nvdisasm(variants, planted_listing):
    outcomes, opcodes = Counter(), set()
    for name, lines in (disassemble(variants) | planted_listing).items():
        for line in lines:
            outcome = compare(HOPPER, line)
            outcomes[name if outcome == "unchecked" else outcome] += 1
            opcodes.add(instruction.OPCODE.of(line.word))
    assert outcomes.pop("checked") and outcomes.pop("other") and outcomes == {"without_checks": 1, "bulk_reductions": 2}
    assert {*isa.ARITHMETIC, *isa.CONVERSIONS} <= opcodes


@pytest.mark.parametrize("number", ARCHITECTURES)
def test_the_encoder_agrees_with_nvdisasm(tmp_path, number):
    architecture = ARCHITECTURES[number]
    minimum, reduction = ("IMNMX", "RED") if number < 90 else ("VIMNMX", "REDG")
    least = [f"{minimum}.U32 R8, R9, R8, PT"]
    least = ["VIADDMNMX.U32 R8, R9, 0xffffffff, R8, PT"] if number in (90, 100) else ["IADD3 R9, R9, -0x1, RZ", *least]
    if not NVDISASM:
        pytest.skip("nvdisasm is not installed")
    expected = {
        op.move(8, 9): "MOV R8, R9",
        op.constant(8, -2).under(3 | instruction.NOT): "@!P3 MOV R8, 0xfffffffe",
        op.from_uniform(8, 5): "MOV R8, UR5",
        op.add(8, 9, -1, 10): "IADD3 R8, R9, -0x1, R10",
        op.subtract(8, 9, 10): "IADD3 R8, R9, -R10, RZ",
        op.add_scaled(8, 3, 16): "IMAD.WIDE.U32 R8, R3, 0x10, R8",
        op.bitwise(8, or_, 9, 10): "LOP3.LUT R8, R9, R10, RZ, 0xfc, !PT",
        op.bitwise_uniform(8, or_, 9, 7): "LOP3.LUT R8, R9, UR7, RZ, 0xfc, !PT",
        op.any_bit(6, and_, 9, 4): "LOP3.LUT P6, RZ, R9, 0x4, RZ, 0xc0, !PT",
        op.half_to_top(8, 9, True): "PRMT R8, R9, 0x3244, RZ",
        op.shift_right(8, 9, 3): "SHF.R.U32.HI R8, RZ, 0x3, R9",
        op.at_most(architecture, 8, 9, 1): f"{minimum}.U32 R8, R9, 0x1, PT",
        **dict(zip(op.keep_least(architecture, 8, 9, -1), least, strict=True)),
        op.to_float(architecture, 8, 9): "I2F.U32.RZ R8, R9" if number == 80 else "I2FP.F32.U32.RZ R8, R9",
        op.compare(5, 9, "<=", 7, signed=True, or_else=True): "ISETP.LE.OR P5, PT, R9, 0x7, P5",
        op.in_any_lane(6): "VOTE.ANY P6, P6",
        op.save_predicate(8, 6): "P2R R8, PR, RZ, 0x40",
        op.restore_predicate(6, 8): "R2P PR, R8, 0x40",
        op.equal_lanes(8, 9): "MATCH.ANY R8, R9",
        op.lower_lanes(8): "S2R R8, SR_LTMASK",
        op.from_other_lane(8, 9, 16): "SHFL.BFLY PT, R8, R9, 0x10, 0x1f",
        op.real_sum(Format.FLOAT, 8, 9, 10): "FADD R8, R9, R10",
        op.real_sum(Format.DOUBLE, 8, 10, 12): "DADD R8, R10, R12",
        op.real_sum(Format.HALF, 8, 9, 10): "HADD2 R8, R9, R10",
        op.count_bits(8, 9): "POPC R8, R9",
        op.launch_number(architecture, 8): f"LDC R8, c[0x0][{0x30 if number < 100 else 0x140:#x}]",
        op.add_in_memory(8, 10): f"{reduction}.E.ADD.64.STRONG.GPU [R8], R10",
        op.raise_in_memory(8, 8, 10): f"{reduction}.E.MAX.STRONG.GPU [R8+0x8], R10",
        op.spill(-64, 8): "STL.64 [R1+-0x40], R8",
        op.refill(8, -64): "LDL.64 R8, [R1+-0x40]",
    }
    assembler = Assembler(architecture, 0, 5)
    assembler.emit(*expected)
    (tmp_path / "code").write_bytes(instruction.code(assembler.finish(128)))
    text = subprocess.run(
        [NVDISASM, "-b", f"SM{number}", tmp_path / "code"], capture_output=True, text=True, check=True
    ).stdout
    lines = [line.partition("*/")[2].strip(" ;") for line in text.splitlines() if "*/" in line]
    lines = [re.sub(r"(?<=^\S{5} R\d, )PT, PT, |(?<=U32 R8, )PT, PT, ", "", line) for line in lines]
    assert [line for line in lines if line != "NOP"][: len(expected)] == list(expected.values())


def test_lines_agree_with_nvdisasm(planted, planted_listing):
    cubin = read(planted)
    lines, inlined = Lines(cubin), 0
    for name, listing in planted_listing.items():
        for line in listing:
            frames = lines.at(cubin.kernels[name].section, line.offset)
            assert tuple(frame[:2] for frame in frames) == line.frames, (name, line)
            inlined += len(frames) > 2
    assert inlined


def test_only_the_kernel_changes_and_the_file_stays_well_formed(variables):
    cubin = read(variables)
    made, copy = patched(cubin, "add")
    assert Patch.from_bytes(made.to_bytes()) == made
    changed = {
        new.name
        for old, new in zip(cubin.sections, copy.sections, strict=True)
        if cubin.content(old) != copy.content(new)
    }
    assert changed == {".text.add", ".symtab", ".nv.info"}
    assert copy.kernels["add"].size == copy.named[".text.add"].size
    assert all(section.offset % max(1, section.alignment) == 0 for section in copy.sections)

    def layout(data):
        file = ELFFile(io.BytesIO(data))
        spans = [(part["p_offset"], part["p_offset"] + part["p_filesz"]) for part in file.iter_segments()]
        ends = [(part["sh_offset"], part["sh_offset"] + part["sh_size"]) for part in file.iter_sections()]
        return [[(start == low, end == high, low <= start < high) for start, end in ends] for low, high in spans]

    assert layout(copy.data) == layout(cubin.data)
    assert patched(cubin, "add", identity=True)[1].data == cubin.data


def test_variables_are_bound_to_the_original_and_literals_are_not(variables):
    made, copy = patched(read(variables), "complain")
    assert (sorted(made.variables), sorted(made.constants)) == (["pointer", "scales"], ["offset", "unused"])
    left = {item.symbol.name for item in copy.relocations_of(copy.named[".nv.constant4"])}
    assert {"vprintf", "__assertfail", "$str"} <= left and left.isdisjoint(made.variables)


def test_separately_compiled_functions_are_patched_unless_their_address_is_taken(compile_cubin):
    path = compile_cubin(HERE / "variables.cu", "-rdc=true", "-DOPERATOR=+", arch="sm_90")
    linked = path.with_name("linked.cubin")
    subprocess.run([toolkit_folder() / "bin" / "nvlink", "-arch=sm_90", path, "-o", linked], check=True)
    cubin = read(linked)
    made, copy = patched(cubin, "calls")
    assert {cubin.sections[place.section].name for place in made.places} == {".text.calls", ".text._Z7by_namef"}
    assert made.unchecked == 1
    linked.write_bytes(copy.data)
    listing = disassemble(linked)["_Z7by_namef"]
    holes = [item for item in made.fixups if item.section == cubin.named[".text._Z7by_namef"].number]
    assert {item.address for item in holes} == {0, 1, 2 + made.variables.index("scales")}
    assert all(
        listing[item.offset // 16].operands[1:] in (["0x0"], ["0x4"]) and item.offset % 16 == 4 for item in holes
    )


def test_a_kernel_at_its_limit_borrows_registers_and_gets_a_stack(variants):
    cubin = read(variants)
    made, copy = patched(cubin, "full_block")
    figures = [
        [item.figure(tag, item.kernels["full_block"]) for item in (cubin, copy)]
        for tag in (Tag.REGCOUNT, Tag.MIN_STACK_SIZE)
    ]
    assert made.borrows and figures[0][0] == figures[0][1] > 50 and figures[1] == [0, 64]
    assert not patch(cubin, "others").borrows


def test_a_literal_nan_in_the_place_of_a_bound_is_not_judged(variants):
    cubin = read(variants)
    sites = survey(read_function(cubin, cubin.named[".text.clamps"])).sites
    assert [len(site.elements[0].operands) for site in sites if site.instruction.startswith("FMNMX")] == [2, 1]


def product_sites(function, *words):
    code = [op.template("NOP"), *words]
    decoded = {16 * index: site for index, word in enumerate(code) if (site := site_of(HOPPER, word, 16 * index))}
    section = function.section._replace(size=16 * len(code))
    return products.find(replace(function, words=code, section=section), decoded)[0]


def test_a_result_can_be_an_origin_only_if_its_sum_began_at_zero(planted):
    cubin = read(planted)
    function = read_function(cubin, cubin.named[".text.async_half"])
    [site] = products.find(function, {})[0]
    wait, first = function.at(site.offset), function.at(site.blamed)
    sums = instruction.RD.of(first)
    adding = isa.PRODUCT_CONDITION.put(instruction.RC.put(first, sums), 0)
    foreign, zero = op.move(sums + 1, 2), op.move(sums + 1, instruction.RZ)
    loop = HOPPER.aimed(instruction.GUARD.put(op.template("BRA"), 0), 48, 16)

    def are_fresh(*words):
        return [site.rule in FROM_ZERO for site in product_sites(function, *words)]

    assert are_fresh(foreign.word, first, adding, wait) == are_fresh(foreign.word, zero.word, adding, wait) == [True]
    assert are_fresh(foreign.word, adding, wait) == are_fresh(foreign.word, zero.under(0).word, adding, wait) == [False]
    assert are_fresh(adding, wait, loop) == [True]
    rules = [site.rule for site in product_sites(function, first, wait, adding, wait, first, wait)]
    assert rules == [Rule.FRESH_ACCUMULATOR, Rule.CONTINUED_ACCUMULATOR, Rule.FRESH_ACCUMULATOR]
    # As cuBLAS does it: UP1 is true on the first turn, in which the product does not add.
    set_true, set_false = (instruction.PREDICATE_OUT.put(word, 1) for word in isa.UNIFORM_CONSTANTS)
    set_unknown, unless_true = instruction.RA.put(set_true, 4), isa.PRODUCT_CONDITION.put(adding, 14)
    turns = [unless_true, set_false, loop, wait]
    assert are_fresh(foreign.word, set_true, *turns) == [True]
    assert are_fresh(foreign.word, set_false, *turns) == are_fresh(foreign.word, set_unknown, *turns) == [False]
    assert are_fresh(foreign.word, set_true, set_unknown, *turns) == [False]
    assert are_fresh(set_true, unless_true, set_false, wait, foreign.word, unless_true, wait) == [True, False]
    assert are_fresh(isa.HGMMA_COLUMNS.put(first, 0), adding, wait) == [False]
    assert are_fresh(isa.SPARSE.put(first, 1), wait) == [False]


def test_an_atomic_is_checked_only_where_its_check_has_run():
    hopper, ampere, integer = 0xC10F384_00002005_020079A6, 0xC10E786_0000000B_0200798E, 0xC10E186_0000000F_0200798E
    assert site_of(HOPPER, hopper, 0).rule is Rule.ATOMIC and site_of(ARCHITECTURES[80], integer, 0) is None
    for number, word in ((100, hopper), (80, ampere), (89, ampere)):
        with pytest.raises(UnknownVariantError):
            site_of(ARCHITECTURES[number], word, 0)


def test_accumulators_are_read_only_when_their_product_is_over(planted):
    cubin = read(planted)
    function = read_function(cubin, cubin.named[".text.async_half"])
    [site] = products.find(function, {})[0]
    wait, committing = function.at(site.offset), function.at(site.blamed)
    begun = isa.PRODUCT_SCOREBOARD.put(committing, instruction.NO_SCOREBOARD)
    loop = HOPPER.aimed(instruction.GUARD.put(op.template("BRA"), 0), 48, 16)

    def checked(*words):
        return [site.offset // 16 for site in product_sites(function, *words)]

    assert checked(committing, wait) == [2]
    assert checked(begun, wait, committing, wait) == [4]
    assert checked(committing, begun, wait, committing, wait) == [5]
    assert checked(wait, committing, loop, wait) == [4]
    later, partly = instruction.RD.put(committing, 64), isa.WARPGROUP_PENDING.put(wait, 1)
    uses = [op.real_sum(Format.FLOAT, 2, 3, instruction.RD.of(committing) + index).word for index in range(8)]
    uses.append(op.template("NOP"))
    assert checked(committing, later, partly, *uses) == [3]
    assert checked(committing, later, partly) == checked(later, committing, partly, *uses) == []
    for form, expected in ((Format.FLOAT, [9, 12]), (Format.HALF, [12])):
        left = [op.real_sum(form, instruction.RD.of(committing) + index, 2, 3).word for index in range(8)]
        assert checked(*left, wait, committing, loop, wait) == expected


def test_constants_are_copied_only_for_a_kernel_that_can_reach_them(variables):
    cubin = read(variables)
    assert [bool(patch(cubin, name).constants) for name in ("add", "scale", "points")] == [False, True, True]


def test_kernels_with_nothing_to_check_and_those_that_cannot_be(variants):
    cubin = read(variants)
    assert {place.operation for place in patch(cubin, "integer_division").places} <= {"float to integer"}
    with pytest.raises(RefusalError, match="none of its floating-point"):
        patch(cubin, "without_checks")
    with pytest.raises(RefusalError, match="built for sm_75"):
        patch(Cubin(cubin.data[:49] + bytes([75]) + cubin.data[50:]), "others")
    words = instruction.words(cubin.content(cubin.named[".text.others"]))
    with pytest.raises(RefusalError, match="keeps no stack pointer"):
        resources.choose(HOPPER, words[1:], 255, 0, 1, False)
    with pytest.raises(RefusalError, match=r"does not know \(0x160\)"):
        resources.choose(HOPPER, [*words, 0xB60], 255, 0, 1, False)
    with pytest.raises(RefusalError, match="on sm_80 Ciel borrows none"):
        resources.choose(ARCHITECTURES[80], words, 255, 0, 1, False)
    with pytest.raises(RefusalError, match="no scoreboard"):
        resources.choose(HOPPER, [*words, *(0x91A | number << 44 for number in range(6))], 32, 0, 1, False)
