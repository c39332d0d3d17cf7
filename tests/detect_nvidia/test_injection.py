"""The injected library and the command, against a mock of the driver and CUPTI."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from ciel.cli.detect import command
from ciel.detect import nvidia_patcher, nvidia_self_test
from ciel.detect.binary import detect_kernels
from ciel.detect.nvidia_patcher import GpuOptions
from ciel.report import detect_page
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import toolkit_folder
from ciel.toolchain.process import Runner
from native_detectors import nvidia
from native_detectors.nvidia import self_test

HERE = Path(__file__).parent
PATCHED, PLAIN = "add patched adds", "add plain adds"
PATIENCE = 900


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    toolkit = toolkit_folder()
    if not toolkit or not (header := next(toolkit.glob("**/include/cupti.h"), None)):
        pytest.skip("CUPTI's headers are not installed")
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    includes = [f"-I{folder}" for folder in (toolkit / "include", header.parent, nvidia.SOURCE.parent)]
    subprocess.run(["cc", "-shared", "-fPIC", *includes, HERE / "fake_driver.c", "-o", path, "-ldl"], check=True)
    return path


@pytest.fixture
def program(driver, variables, namesake, write, monkeypatch):
    """Makes a command of a script, in which A and B are cubins whose kernels `add` differ."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.parent))
    monkeypatch.setenv("CIEL_CUPTI", str(driver))
    monkeypatch.setenv("PYTHONPATH", str(HERE.parents[1]))

    def program(script):
        start = f"import os\nfrom tests.detect_nvidia.fake_gpu import *\nA, B = {str(variables)!r}, {str(namesake)!r}\n"
        monkeypatch.chdir(write("program.py", start + textwrap.dedent(script)))
        return [sys.executable, "-u", "program.py"]

    return program


@pytest.fixture
def watch(program, capfd):
    def watch(script, status=0, **options):
        words = program(script)
        with Runner(1) as runner:
            found = detect_kernels(words, Path.cwd(), runner, Cache(), GpuOptions(**options), timeout=PATIENCE)
        printed = capfd.readouterr()
        assert (found.status, printed.err) == (status, "")
        return found, printed.out.splitlines()

    return watch


def nans(found):
    return sum(event.count for event in found.events if event.kind == "nan")


def reasons(found):
    return {item.name: item.reason for item in found.gpu.kernels if item.reason}


def test_every_way_to_launch_runs_the_copy_and_counts(watch):
    found, ran = watch("""
        for what in (function(module(A), "add"), kernel(A, "add")):
            for way in (PLAIN, PER_THREAD, COOPERATIVE, EXTENDED):
                assert not launch(what, way, nans=5, stream=0x500)
        launch(kernel(A, "count"))
        assert setting("reads").value == 0
    """)
    assert ran == [PATCHED] * 8 + ["count plain adds"]
    [event] = found.events
    assert (Path(event.file).name, event.line, event.kernel, event.count) == ("variables.cu", 8, "add", 40)
    assert event.instruction.startswith("FADD R") and str(found.gpu) == "9 of 9 kernel launches checked"
    assert found.notes == ("The host's arithmetic was not watched.",)


def test_a_copy_computes_with_the_variables_of_the_original(watch):
    found, printed = watch("""
        runners.append(interpret)
        holder, data = module(A), (c_float * 32)(*range(32))
        variable(holder, "scales")[2], variable(holder, "offset")[0] = 10, 0.5
        launch(function(holder, "scale"), nans=ctypes.addressof(data))
        print(data[3])
        variable(holder, "scales")[2] = 1e37
        launch(function(holder, "scale"), nans=ctypes.addressof(data))
    """)
    assert printed == ["30.5"]
    [event] = found.events
    assert (event.kind, event.role, event.line, event.count, event.launch) == ("+inf", "origin", 7, 28, 41)


@pytest.mark.parametrize(("rejects", "copies"), [(0, 1), (1, 2)])
def test_constants_are_copied_in_the_stream_of_the_launch(watch, rejects, copies):
    _, printed = watch(f"""
        runners.append(lambda holder, *_: print(variable(holder, "offset")[0], variable(holder, "unused")[2]))
        setting("rejects_long_copies").value = {rejects}
        holder = module(A)
        for value, way, stream in ((1, PLAIN, 0x500), (2, PER_THREAD, 0)):
            variable(holder, "offset")[0] = variable(holder, "unused")[2] = value
            setting("copies").value = 0
            launch(function(holder, "scale"), way, stream=stream)
            print(hex(setting("copy_stream").value))
        print(setting("copies").value)
    """)
    assert printed == ["1.0 1.0", "0x500", "2.0 2.0", "0x2", str(copies)]


def test_kernels_of_one_name_are_told_apart_and_handles_may_be_reused(watch):
    found, ran = watch("""
        first, second = module(A), module(B)
        for what in (function(first, "add"), function(second, "add"), kernel(A, "add"), kernel(B, "add")):
            launch(what)
        handle = function(first, "add")
        driver.cuModuleUnload(first)
        assert function(module(B), "add").value == handle.value
        launch(handle, nans=1)
        driver.cuDevicePrimaryCtxReset_v2(0)
        launch(function(module(A), "add"), nans=2)
    """)
    assert [line.split()[2] for line in ran] == ["adds", "multiplies", "adds", "multiplies", "multiplies", "adds"]
    assert all("patched" in line for line in ran) and nans(found) == 3


def test_namesakes_are_told_apart_whichever_call_loaded_them(watch):
    _, ran = watch("""
        kernels, libraries = [kernel(A, "add"), kernel(B, "add")], [c_void_p(), c_void_p()]
        for what, library, path in zip(kernels, libraries, (A, B)):
            assert not driver.cuKernelSetAttribute(8, 99_000, what, 0)
            assert not driver.fake_library(byref(library), Path(path).read_bytes())
        for what in (*kernels, *(function(library, "add") for library in libraries)):
            launch(what)
    """)
    assert ran == [PATCHED, "add patched multiplies"] * 2


def test_a_kernel_whose_module_is_in_doubt_runs_untouched(watch):
    found, ran = watch("""
        holders = [c_void_p.from_address(kernel(path, "add").value + 8) for path in (A, B)]
        handles = [[function(holder, name) for name in ("add", "_Z5twiceIfEvPT_")] for holder in holders]
        for what in handles[0]:
            launch(what)
    """)
    assert ran == [PLAIN, "_Z5twiceIfEvPT_ patched adds"]
    assert reasons(found) == {"add": "several modules have different kernels of its name"}


def test_attributes_follow_and_a_resident_grid_keeps_its_occupancy(watch):
    found, ran = watch("""
        add = function(module(A), "add")
        launch(add)
        driver.cuFuncSetAttribute(add, 8, 200_000)
        assert not launch(add, shared=200_000)
        for blocks, threads in ((8, 128), (20, 128), (9999, 128), (9999, 1024)):
            launch(add, blocks=blocks, threads=threads, nans=1)
    """)
    assert [line.split()[1] for line in ran] == ["patched"] * 3 + ["borrowing", "patched", "borrowing"]
    assert (nans(found), str(found.gpu)) == (4, "6 of 6 kernel launches checked")


def test_graphs_count_at_every_replay_and_a_capture_is_not_spoilt(watch, planted):
    found, ran = watch(f"""
        driver.fake_capture(True)
        launch(kernel(A, "add"), stream=0x500, nans=1)
        assert not driver.fake_capture(False) & 1
        launch(function(module({str(planted)!r}), "chosen_bits"), KERNEL_NODE, nans=10)
        launch(kernel({str(planted)!r}, "chosen_bits"), ANY_NODE, nans=100)
        launch(kernel(A, "scale"), ANY_NODE, nans=1000)
        for _ in range(2):
            driver.cuGraphLaunch(None, None)
    """)
    assert [line.split()[1] for line in ran] == ["patched", "patched", "patched", "plain"] * 2
    assert (nans(found), found.gpu.graph_launches) == (222, 2)
    assert reasons(found) == {"scale": "its module has constants and it was added to a graph as a node"}


def test_filters_and_sampling(watch):
    script = """
        handles = [kernel(A, name) for name in ("add", "_Z5twiceIfEvPT_", "scale")]
        for what in handles * 5:
            launch(what, nans=1)
    """
    found, _ = watch(script, only=(re.compile("twice<float>|add"),), skipped=(re.compile("^add$"),), sample=2)
    assert [(event.kernel, event.count) for event in found.events] == [("twice<float>", 3)]
    assert str(found.gpu) == "3 of 15 kernel launches checked"
    assert reasons(found) == {
        "add": "--skip-kernel names it",
        "scale": "--kernel does not name it",
        "twice<float>": "--sample left launches out",
    }


def test_failures_leave_the_program_running_and_are_listed(watch):
    found, ran = watch("""
        holder = module(A)
        setting("rejects_loads").value = 1
        assert not launch(function(holder, "scale"))
        setting("rejects_loads").value, setting("launch_error").value = 0, 701
        assert launch(function(holder, "add")) == 701
        setting("launch_error").value = 0
        launch(function(holder, "add"))
        launch(function(holder, "calls"), stream=0x666)
    """)
    assert all("plain" in line for line in ran) and str(found.gpu) == "0 of 4 kernel launches checked"
    assert reasons(found) == {
        "scale": "the driver did not load its copy (ERROR_200)",
        "add": "a launch of its copy failed, and the program got that error (ERROR_701)",
    }
    assert any("another context" in note for note in found.notes)


def test_counts_survive_a_kill_up_to_the_last_wait_and_add_up_over_processes(watch):
    script = """
        import subprocess, sys
        if len(sys.argv) == 1:
            subprocess.run([sys.executable, "program.py", "child"])
        add = kernel(A, "add")
        launch(add, nans=3)
        driver.cuStreamSynchronize(None)
        launch(add, nans=4)
        if len(sys.argv) == 1:
            os.kill(os.getpid(), 9)
    """
    found, _ = watch(script, status=9)
    assert nans(found) == 10 and any("latest events may be missing" in note for note in found.notes)


def test_patches_come_from_the_cache(watch, monkeypatch):
    watch('launch(kernel(A, "add"))')
    monkeypatch.setattr(nvidia_patcher, "patch", None)
    found, ran = watch('launch(kernel(A, "add")), launch(kernel(A, "complain"))')
    assert ran[0] == PATCHED and "could not read its cubin" in reasons(found)["complain"]


def test_a_run_without_cupti_or_without_the_driver_says_so(watch, monkeypatch):
    monkeypatch.setenv("CIEL_CUPTI", __file__)
    found, ran = watch('launch(kernel(A, "add"))')
    assert ran == [PLAIN] and any("libcupti.so was not found" in note for note in found.notes)
    with Runner(1) as runner:
        found = detect_kernels(["true"], Path.cwd(), runner, Cache(), GpuOptions())
    assert any("No process started NVIDIA's driver" in note for note in found.notes)


def test_the_command_reports_and_compares(program):
    words = program("""
        launch(kernel(A, "add"), nans=int(os.environ["NANS"]))
        launch(kernel(A, "scale"))
    """)

    def detect(count, *options):
        result = CliRunner().invoke(command, ["--binary", *options, "--", *words], env={"NANS": str(count)})
        return result.exit_code, result.output

    status, text = detect(1, "--no-gpu", "--json", "plain.json")
    assert status == 0 and PLAIN in text and "gpu" not in json.loads(Path("plain.json").read_text())
    status, text = detect(2, "--all", "--skip-kernel", "scale", "--json", "first.json", "--fail-on", "nan")
    for part in (
        "GPU: 1 of 2 kernel launches",
        "variables.cu:8 in add: nan (float, on the GPU, 2 times",
        "Hardware traps",
    ):
        assert part in text
    assert status == 1 and "1 of 1 launches, because --skip-kernel names it" in text
    document = json.loads(Path("first.json").read_text())
    assert {"format": "float", "kind": "nan", "unique": 1, "count": 2} in document["summary"]
    assert "--skip-kernel names it" in detect_page.render(document)
    status, text = detect(7, "--no-host", "--against", "first.json")
    assert re.search(r"7 +2 .*variables.cu:8 in add: nan origin", text) and "Hardware traps" not in text


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["--no-gpu", "--config", "gcc"], {}, "--no-gpu needs --binary"),
        (["--binary", "--no-gpu", "--sample", "2"], {}, "--sample cannot be used with --no-gpu"),
        (["--binary", "--kernel", "("], {}, "not a regular expression"),
        (["--binary", "--no-host", "--stop-at", "nan"], {}, "--stop-at cannot be used with --no-host"),
        (["--binary", "--no-host"], {"CUDA_INJECTION64_PATH": "other.so"}, "one tool at a time"),
        (["--binary", "--no-host"], {"CIEL_CUPTI": "missing.so"}, "which is not a file"),
    ],
)
def test_bad_input_is_named(options, env, message):
    result = CliRunner().invoke(command, [*options, "--", "true"], env=env)
    assert result.exit_code and message in f"{result.output}{result.exception}"


def test_a_launch_belongs_to_its_python_line_or_operator(watch):
    found, ran = watch("""
        enter = ctypes.CDLL(None).ciel_python_enter
        add, twice = kernel(A, "add"), kernel(A, "_Z5twiceIfEvPT_")
        handles = ctypes.c_void_p(0), ctypes.c_void_p(1)
        driver.fake_launch(PLAIN, add, 1, 32, 0, *handles)
        driver.fake_launch(PLAIN, add, 1, 32, 0, *handles)
        for agent_then_product in (1, 7):
            enter(agent_then_product), launch(twice, nans=1), enter(0)
    """)
    assert [line.split()[1] for line in ran] == ["patched", "patched", "plain", "plain"]
    [finding] = found.findings
    assert (finding.file, finding.line, finding.called_from) == ("program.py", 8, ("program.py:9",))
    assert finding.inside.endswith("variables.cu:8 in add") and str(found.gpu) == "3 of 3 kernel launches checked"


def test_a_line_whose_launch_met_nothing_is_not_blamed(watch):
    found, _ = watch("""
        add, none, one = kernel(A, "add"), c_void_p(0), c_void_p(1)
        driver.fake_launch(PLAIN, add, 1, 32, 0, none, none)
        driver.fake_launch(PLAIN, add, 1, 32, 0, none, one)
        driver.fake_launch(PLAIN, add, 1, 32, 0, none, none)
    """)
    assert [(item.line, item.called_from) for item in found.findings] == [(7, ())]


def test_the_agent_learns_of_each_new_place_in_a_kernel_once(watch):
    _, ran = watch("""
        add, births = kernel(A, "add"), ctypes.CDLL(None).ciel_python_count_kernel_births
        for nans in (0, 1, 1):
            launch(add, nans=nans), print("births", births())
    """)
    assert ran[1::2] == ["births 0", "births 1", "births 1"]


def test_another_librarys_thread_is_not_taken_for_the_agent(watch, driver, write):
    source = """
        extern int fake_launch();
        void *launch(void *kernel) { return (void *)(long)fake_launch(0, kernel, 1, 32, 0, 0L, 1L); }
        """
    subprocess.run(["cc", "-shared", "-fPIC", "thread.c", driver, "-o", "thread.so"], cwd=write("thread.c", source))
    found, ran = watch("""
        libc, thread, add = ctypes.CDLL(None), c_void_p(), kernel(A, "add")
        libc.ciel_python_enter(1)
        libc.pthread_create(byref(thread), None, ctypes.CDLL("./thread.so").launch, add)
        libc.pthread_join(thread, None)
    """)
    assert ran == [PATCHED] and [(item.kind, item.line) for item in found.findings] == [("nan", 8)]


def test_a_launch_from_c_names_its_call(driver, variables, write, monkeypatch):
    source = """
        #include <stdio.h>
        #include <string.h>
        #include <stdint.h>
        extern void (*fake_run)(), *fake_kernel(), cuInit(), fake_launch();
        static void count_a_nan(void *module, char *image, size_t size) {
            for (uint32_t *word = (uint32_t *)image; (char *)word < image + size - 16; word += 4)
                if ((word[0] & 0xFFF) == 0x98E && (word[-12] & 0xFFF) == 0x802) {
                    for (int at = -12; at <= 16; at += 28) ++*(uint64_t *)(word[at + 1] | (uint64_t)word[at + 5] << 32);
                    return;
                }
        }
        static void __device_stub__add(void *kernel) { fake_launch(0, kernel, 1, 32, 0, NULL, NULL); }
        int main(int count, char **words) {
            static char image[1 << 20];
            fread(image, 1, sizeof image, fopen(words[1], "rb"));
            cuInit(0), fake_run = count_a_nan;
            __device_stub__add(fake_kernel(image, "add"));
        }
        """
    folder = write("app.c", source)
    subprocess.run(["cc", "-g", "-w", "-std=gnu11", "app.c", driver, "-o", "app"], cwd=folder, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.parent))
    monkeypatch.setenv("CIEL_CUPTI", str(driver))
    with Runner(1) as runner:
        [finding] = detect_kernels(["./app", str(variables)], folder, runner, Cache(), GpuOptions()).findings
    assert (finding.line, finding.called_from) == (8, ("app.c:17",))


@pytest.mark.parametrize(
    ("architecture", "flaw", "fault"),
    [
        ("sm_86", "pass", None),
        ("sm_120", "runners.append(lambda *_: None)", "did not count the test's exceptions"),
        ("sm_80", "runners.append(lambda _, cubin, __, data: ctypes.memset(data, len(cubin.data) >> 8, 1))", "changed"),
        ("sm_80", "setting('rejects_loads').value = 1", "did not run (cuModuleLoadData gave error 200)"),
    ],
)
def test_another_architecture_gets_checks_only_after_the_self_test(
    watch, write, monkeypatch, architecture, flaw, fault
):
    """The mock cannot compile PTX, so ptxas does."""
    script = f"""
        import runpy
        from tests.detect_nvidia.fake_gpu import *
        runners.append(interpret)
        {flaw}
        runpy.run_path({self_test.__file__!r}, run_name="__main__")
        """
    folder = write("self_test.py", script)
    cubin = str(folder / "self_test.cubin")
    subprocess.run([toolkit_folder() / "bin" / "ptxas", f"-arch={architecture}", self_test.MODULE, "-o", cubin])
    monkeypatch.setattr(nvidia_self_test, "TIMEOUT", PATIENCE)
    monkeypatch.setattr(nvidia_self_test, "COMMAND", [sys.executable, "self_test.py", cubin, "1", "32"])
    found, ran = watch(f"for _ in range(2): launch(kernel({cubin!r}, 'self_test'), nans=1)")
    assert ran == [f"self_test {'plain' if fault else 'patched'} adds"] * 2, found.notes
    assert (fault or "self-test on Mock passed") in found.notes[0] and found.missed_kernels == bool(fault)


def test_a_run_with_no_kernel_checked_does_not_pass(program):
    script = """
        launch(kernel(A, "add")), launch(kernel(A, "count"))
        ctypes.CDLL(None).ciel_python_enter(7), launch(kernel(A, "scale"))
    """
    words = ["--binary", "--fail-on", "nan", "--skip-kernel", "add", "--", *program(script)]
    result = CliRunner().invoke(command, words)
    assert result.exit_code and "cannot pass --fail-on" in f"{result.output}{result.exception}"
    assert "findings: none, but no kernel was checked" in result.output
