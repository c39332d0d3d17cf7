"""SIMD intrinsics and vector types are promoted lane by lane."""

import os

import pytest

on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are for x86-64")


@pytest.mark.parametrize(("source", "configuration"), [("lanes.c", "gcc -O0"), ("lanes.cpp", "clang-22 -std=c++11")])
def test_promotion_changes_no_lane_of_a_strict_build(bench, source, configuration):
    built = bench(source, f"{configuration} -ffp-contract=off")
    assert built.run("exact") == built.run()
    assert not built.parsed.left_out


@on_x86
def test_promotion_undoes_what_fast_flags_do_to_lanes(bench, fma):
    strict, fast = bench("lanes.cpp", "g++ -mfma -ffp-contract=off"), bench("lanes.cpp", "g++ -O2 -mfma -ffast-math")
    assert fast.run() != strict.run() == fast.run("exact")


@pytest.mark.needs("aarch64-linux-gnu-gcc")
def test_neon_intrinsics_are_sites(bench):
    built = bench("lanes.c", "aarch64-linux-gnu-gcc -O2")
    found = [site.operation for site in built.parsed.sites if site.lanes and site.lanes.vector]
    assert found == ["add", "mul", "fma", "sqrt", "add", "div"]
    assert built.compile("exact").is_file()
