"""Builds of many shapes. Each must give a program in which a trial takes effect, and leave the user's files alone."""

import shutil
from pathlib import Path

import pytest

from ciel.errors import CielError

MAKEFILE = """
    CC = gcc
    app: main.o value.o
    »$(CC) $^ -o $@
    %.o: %.c
    »$(CC) $(CFLAGS) -c $< -o $@
"""
CMAKE = """
    cmake_minimum_required(VERSION 3.16)
    project(p C)
    add_library(value SHARED value.c)
    add_executable(app main.c)
    add_executable(other other.c)
    target_precompile_headers(app PRIVATE <stdio.h>)
    target_link_libraries(app value)
"""
OPTIMISED = "int value(void) {\n#if defined __OPTIMIZE__ || defined __FAST_MATH__\nreturn 2;\n#endif\nreturn 1; }"


def keys(build):
    return [unit.key for unit in build.units]


@pytest.mark.parametrize(
    "command",
    [
        "make",
        "make -j4",
        f"make CC={shutil.which('gcc')}",
        "make CC=icc",
        "make CC=/opt/absent/bin/icx",
        "make CC='sccache gcc'",
        "make CFLAGS='-Werror -fno-such-flag -xHost -fp-model fast -MD -MF dep.d' && test -f dep.d",
        "cc main.c value.c -o app",
        "cc -c main.c value.c && mv value.o v.o && cc main.o v.o -o a && rm *.o && strip a && mv a app",
        "cc -c value.c && ar rc libv.a value.o && ranlib libv.a && rm value.o && cc main.c -L. -lv -o app; rm libv.a",
        "cc -c value.c && ar rcT libv.a value.o && cc -Wl,--whole-archive,libv.a,--no-whole-archive main.c -o app",
        "cc -c main.c value.c && ld -r main.o value.o -o all.o && cc all.o -o app",
        "echo 'main.c \"value.c\"' > inner && echo '@inner -o app' > outer && cc @outer && rm inner outer",
        "cc -shared -fPIC value.c -o libv.so && cc main.c -L. -lv -Wl,-rpath,$PWD -o app",
        "cc -shared -fPIC value.c -o libv.so && cc main.c $PWD/libv.so -o app",
        "cc -shared -fPIC value.c -Wl,-soname,libv.so.1 -o libv.so.1 && ln -s libv.so.1 libv.so && "
        "cc main.c -L. -lv '-Wl,-rpath,$ORIGIN' -o app",
    ],
)
def test_a_trial_takes_effect(project, command):
    project.write({"Makefile": MAKEFILE})
    build = project.capture(command)
    assert keys(build) == ["main.c", "value.c"]
    project.check(build)


def test_the_configuration_replaces_the_projects_flags(project):
    project.write({"Makefile": MAKEFILE, "value.c": OPTIMISED})
    build = project.capture("make CFLAGS='-O3 -ffast-math -DX=1 -I . -std=c99 -fwrapv'", side="gcc -fno-wrapv")
    assert project.output(build) == ["1"]
    assert build.units[1].flags == ("-DX=1", "-I.", "-std=c99")
    assert "-O3 -ffast-math -fwrapv" in build.notes[0]


def test_objects_mix_between_sides_built_at_once(project):
    project.write({"Makefile": MAKEFILE, "value.c": OPTIMISED})
    good, bad = project.runner.map(lambda side: project.capture("make", side=side), ["gcc -O0", "gcc -O2"])
    mixed = project.runner.map(lambda key: good.link({key: bad.objects[key]}), keys(good))
    assert [project.output(good, program) for program in mixed] == [["1"], ["2"]]


@pytest.mark.parametrize("side", ["gcc", "g++ -std=c++17"])
def test_each_source_keeps_its_language(project, side):
    project.write(
        {
            "main.c": '#include <stdio.h>\nint value(void);\nint main() { int new = value(); printf("%d", new); }',
            "text.c": '#include <string>\nextern "C" int value() { return std::stoi(std::to_string(V)); }',
        }
    )
    project.check(project.capture("gcc -c main.c && g++ -DV=1 text.c main.o -o app", side=side), "text.c")


def test_link_time_optimisation_through_a_static_library(project):
    command = "cc -c value.c && ar q libv.a value.o && cc main.c libv.a -o app"
    project.check(project.capture(command, side="gcc -O2 -flto"))


def test_a_source_compiled_twice_and_a_build_time_tool(project):
    project.write(
        {
            "tool.c": '#include <stdio.h>\nint main() { puts("#define B 10"); }',
            "two.c": '#include <stdio.h>\n#include "made.h"\nint a(), b();\nint main(){printf("%d %d",a(),b()+B);}',
        }
    )
    build = project.capture(
        "cc tool.c -o tool && ./tool > made.h && cc -c -Dvalue=b value.c && mv value.o b.o && "
        "cc -c -Dvalue=a value.c && cc two.c value.o b.o -o app"
    )
    assert keys(build) == ["two.c", "value.c", "value.c#2"]
    project.check(build, "value.c#2", ["1", "11"], ["1", "17"])


def test_a_header_rewritten_between_compilations_is_seen_in_order(project):
    makefile = """
        all:
        »echo '#define V 3' > v.h
        »cc -include v.h -Dvalue=a -c value.c -o a.o
        »echo '#define V 4' > v.h
        »cc -include v.h -Dvalue=b -c value.c -o b.o
        »cp b.o c.o
        »cc -c broken.c || true
        »cc two.c a.o c.o -o app
    """
    two = '#include <stdio.h>\nint a(), b();\nint main() { printf("%d %d", a(), b()); }'
    project.write({"Makefile": makefile, "two.c": two, "broken.c": "?"})
    build = project.capture("make")
    assert project.output(build) == ["3", "4"]
    assert {unit.key: unit.language.value for unit in build.units} == {
        "two.c": "c",
        "value.c": "other",
        "value.c#2": "c",
    }


def test_a_serial_make_goes_on_while_it_compiles(project):
    """The first compilation can end only after the second has begun."""
    gate = project.runner.folder("gate") / "pipe"
    slow = f'case "$*" in *main.c*) timeout 20 cat {gate} || exit;; *value.c*) echo > {gate};; esac\nexec gcc "$@"'
    project.write({"Makefile": MAKEFILE, "slow": f"#!/bin/sh\n{slow}\n"})
    project.shell(f"mkfifo {gate}")
    assert project.output(project.capture("make", side=f"{project.folder}/slow")) == ["1"]


def test_a_failure_that_make_ignores(project):
    project.write({"Makefile": "all:\n»-cc -c broken.c\n»cc main.c value.c -o app\n", "broken.c": "?"})
    project.check(project.capture("make"))


def test_generated_sources_that_are_deleted_or_overwritten(project):
    project.check(project.capture("cp value.c g.c && cc main.c g.c -o app && rm g.c"), "g.c")
    build = project.capture("cp value.c g.c && cc -c g.c && cp main.c g.c && cc g.c g.o -o app")
    assert sorted(unit.language.value for unit in build.units) == ["c", "other"]


def test_leftovers_are_rebuilt_and_vendor_libraries_kept(project):
    makefile = "app: main.o libv.a\n»cc $^ vendor/libx.a -o $@\nlibv.a:\n»cc -c value.c\n»ar q $@ value.o\n"
    project.write({"Makefile": makefile, "vendor/x.c": "int x;"})
    project.shell("cd vendor && cc -c x.c && ar q libx.a x.o && rm x.o && cd .. && make")
    build = project.capture("make")
    project.check(build)
    assert "vendor/libx.a" in build.notes[-1]


def test_neighbours_and_absolute_paths_are_copied(project):
    project.write(
        {"Makefile": f"all:\n»cd ../common && cc -c value.c\n»cc main.c ../common/value.o -o {project.folder}/app\n"}
    )
    project.shell("mkdir ../common ../data && mv value.c ../common && ln -s ../data logs")
    build = project.capture("make && touch logs/built", f"{project.folder}/app")
    project.check(build, "../common/value.c")


def test_a_large_parent_is_copied_only_when_the_build_needs_it(project):
    project.write({"Makefile": "TOP = ..\nall:\n»cc main.c $(TOP)/value.c -o app\nown:\n»cc *.c -o app\n"})
    project.shell("cp value.c .. && truncate -s 20M ../data")
    assert (project.capture("make own").root.parent / "value.c").is_symlink()
    project.check(project.capture("make"), "../value.c")


def test_large_data_is_read_where_it_is(project):
    project.shell("truncate -s 2M data")
    build = project.capture("cc *.c -o app", "./app && stat -c %i data")
    assert project.output(build) == ["1", str((project.folder / "data").stat().st_ino)]
    assert (build.root / "data").is_symlink()


def test_spaces_in_the_folder(project):
    project.write({"Makefile": MAKEFILE})
    project.folder = project.folder.rename(project.top / "my project, café")
    project.check(project.capture("make"))


@pytest.mark.needs("cmake")
@pytest.mark.parametrize("generator", ["Unix Makefiles", pytest.param("Ninja", marks=pytest.mark.needs("ninja"))])
def test_a_cmake_tree_that_was_built_and_then_moved(project, generator):
    project.write({"CMakeLists.txt": CMAKE, "other.c": "int main() {}"})
    project.shell(f"cmake -G '{generator}' -B build && cmake --build build && cp -a . ../moved")
    project.folder = project.top / "moved"
    build = project.capture("cmake --build build", "cd build && ./app")
    assert keys(build) == ["main.c", "value.c"]
    project.check(build)


@pytest.mark.needs("cmake")
def test_a_fresh_cmake_build_that_is_installed(project):
    install = (
        "install(TARGETS app value)\nset_target_properties(app PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_PREFIX}/lib)"
    )
    project.write({"CMakeLists.txt": CMAKE + install, "other.c": "int main() {}"})
    command = "mkdir b && cd b && cmake .. -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_PREFIX=$PWD/../i && make install"
    project.check(project.capture(command, "i/bin/app"))


def test_scripts_and_plug_ins_with_absolute_paths(project):
    loader = """
        #include <dlfcn.h>
        #include <stdio.h>
        int main() { printf("%d", ((int (*)(void))dlsym(dlopen(PLUGIN, RTLD_NOW), "value"))()); }
    """
    project.write({"loader.c": loader, "go": f"#!/bin/sh\ncd /\n{project.folder}/real\n"})
    command = 'cc -shared -fPIC value.c -o v.so && cc -DPLUGIN=\\"$PWD/v.so\\" loader.c -ldl -o real'
    for run in ("./go", "./real"):
        build = project.capture(command, run)
        project.check(build)


def test_added_objects_and_flags_reach_every_new_link(project):
    project.write({"hello.c": '#include <stdio.h>\n__attribute__((constructor)) static void f() { puts("hello"); }'})
    build = project.capture("cc -shared -fPIC -fopenmp value.c -o libv.so && cc main.c ./libv.so -o app")
    hello = build.compiler.support_object(project.folder / "hello.c")
    assert project.output(build, build.link({"main.c": build.objects["main.c"]}, [hello])) == ["hello", "1"]
    checked = build.compile(build.units[1], extra=["-fsanitize=address"])
    assert project.output(build, build.link({"value.c": checked}, [hello], ["-fsanitize=address"]))[-2:] == [
        "hello",
        "1",
    ]


def test_a_run_through_make_cannot_rebuild_the_plain_program(project):
    project.write({"Makefile": MAKEFILE + "    run: app\n    »./app\n"})
    project.check(project.capture("make", "make -s run"))
    with pytest.raises(CielError, match="outside the build"):
        project.run(project.capture("make", "make -B run"))


def test_run_commands(project):
    project.write({"main.c": "#include <stdio.h>\nint main(int n, char **v) { puts(v[1]); return *v[2]; }"})
    build = project.capture("cc main.c -o app", "./app", args=("$a;b", ""))
    assert project.output(build) == ["$a;b"]
    assert project.output(project.capture("cc main.c -o app", "./app x '' | tr x y")) == ["y"]
    assert project.run(project.capture("cc main.c -o app", None, args=("x",))).describe() == "crashed with SIGSEGV"


def test_an_instruction_set_that_a_source_needs_is_kept(project):
    project.write({"value.c": "#ifndef __SSE4_2__\n#error needs SSE 4.2\n#endif\nint value(void) { return 1; }"})
    build = project.capture("cc -msse4.2 main.c value.c -o app")
    assert [unit.flags for unit in build.units] == [(), ("-msse4.2",)]
    assert "value.c kept the project's -msse4.2" in build.notes[1]


@pytest.mark.parametrize(
    ("command", "run", "message"),
    [
        ("make CFLAGS=-DV=nonsense", "./app", r"(?s)cannot compile value.c.*nonsense"),
        ("echo out of cheese >&2; exit 3", "./app", r"(?s)status 3.*out of cheese"),
        ("true", "./app", "compiled nothing"),
        ("cc -c main.c", "./app", "no executable"),
        ("make", "./ap", "uses nothing that the build made; the build made app"),
        ("make", "./app 'x", "closing quotation"),
        ("make", " ", "empty"),
        ("make && cc main.c value.c -o two", None, "say how to run"),
        ("cc main.c -o app; true", "./app", r"(?s)no executable.*cannot link"),
        ("echo @r > r && cc @r", "./app", "includes itself"),
    ],
)
def test_errors(project, command, run, message):
    project.write({"Makefile": MAKEFILE})
    with pytest.raises(CielError, match=message):
        project.capture(command, run)


def test_outputs_anywhere_stay_in_the_copy(project):
    project.shell("mkdir -p ../prefix/include ../prefix/lib && echo old | tee ../prefix/lib/v.o ../prefix/lib/v.d app")
    project.write({"main.c": "#include <v.h>\n" + (project.folder / "main.c").read_text()})
    command = (
        f"top={project.top}; echo > $top/prefix/include/v.h && cc -MD -c value.c -o $top/prefix/lib/v.o"
        " && cd $top/prefix && cc -I$top/prefix/include ../project/main.c lib/v.o -Wl,-Map=$top/map -o $top/project/app"
    )
    project.check(project.capture(command))


def test_only_the_projects_files_are_found_in_its_layer(project):
    build = project.capture("cc *.c -o app")
    shell, overlay = Path("/bin/sh").resolve(), build.plain.overlay
    assert build.workspace.source_of(shell, overlay) == shell
    assert build.workspace.source_of(project.folder / "main.c", overlay) == build.root / "main.c"
    assert [build.workspace.source_of(build.root / "app", overlay)] == list(overlay.values())
