"""The headers that a unit's trials share are precompiled, which changes no answer."""

import ciel
from ciel.instrument import precompiled

MAIN = """
    #define SCALE 0.7f
    #include <cstdio>
    #include "grid.h"
    #ifndef SCALE
    #error the directives were reordered
    #endif
    int main(int count, char **) {
        float a = count / 3.0f, b = a / 7, c = b / 11;
        std::printf("%a at %d\\n", a * SCALE - 0.7f / 3, __LINE__);
        std::printf("%a\\n", b * SCALE - 0.1f / 3);
        std::printf("%a\\n", c * SCALE - 0.1f / 33 + Grid().origin);
    }
    #include "grid.h"
    """


def test_trials_with_a_precompiled_start_give_the_same_culprits(write, monkeypatch, fma):
    made, precompile = [], precompiled._precompile

    def recorded(*arguments):
        path = precompile(*arguments)
        made.append(path and path.with_suffix(".hpp.gch").read_bytes()[:4])
        return path

    monkeypatch.setenv("CIEL_CACHE_MB", "0")
    monkeypatch.setattr(precompiled, "_precompile", recorded)
    monkeypatch.setattr(precompiled, "_WORTH_IT_AFTER", 0)
    monkeypatch.setattr(precompiled, "_ROOM", 0)
    write("grid.h", "#pragma once\nstruct Grid { float origin = 0; };\n")
    result = ciel.isolate("g++ -O2", "g++ -O2 -mfma", ["main.cpp"], folder=write("main.cpp", MAIN), explain=False)
    assert (result.confirmed, result.warnings) == (True, ())
    assert sorted(culprit.line for culprit in result.culprits) == [9, 10, 11]
    assert set(made) == {b"gpch"}
