import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from ciel.toolchain.gpu import nvidia_gpu

COMPARE = ("--no-isolate", "--json", "-")
ISOLATE = ("--no-explain", "--json", "-")


def brief(results):
    return [(each["name"], each["verdict"], each["class"]) for each in results]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_mixed_corpus_is_isolated_classified_and_left_untouched(lab):
    lab.add("agrees", "2 1")
    lab.add("broken", source="this is not C")
    lab.add("crashes", source="#include <stdlib.h>\nint main(void) { abort(); }")
    (lab.add("group/differs") / "Makefile").write_text("all:\n\tfalse\n")
    (lab.add("sourceless") / "main.c").unlink()
    (lab.corpus / "expected.txt").write_text("stray")
    before = snapshot(lab.corpus)
    done = lab.run(*ISOLATE)
    results = lab.results(done)
    assert brief(results) == [
        ("agrees", "consistent", None),
        ("broken", "error", None),
        ("crashes", "error", None),
        ("group/differs", "isolated", "zero/number"),
        ("sourceless", "error", None),
    ]
    assert "SIGABRT" in results[2]["error"]
    assert {(each["file"], each["line"]) for each in results[3]["culprits"]} == {("main.c", 15)}
    assert ["isolated", "zero/number", "1"] in map(str.split, done.stderr.splitlines())
    assert snapshot(lab.corpus) == before and list(lab.scratch.iterdir()) == []
    again = lab.run(*ISOLATE)
    assert "0 to evaluate, 5 already" in again.stderr and again.stdout == done.stdout


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_leaves_nothing_and_resumes_with_nothing_lost_or_repeated(lab, ending):
    for name, numbers in (("a", "1e20 1"), ("b", "2 1"), ("c", "1e20 3"), ("d", "4 1")):
        lab.add(name, numbers)
    lab.gate("c").touch()
    process = lab.start("run", lab.corpus, *lab.pair, *ISOLATE, "-j1", "--timeout", "300")
    next(line for line in process.stderr if line.startswith("[2/4]"))
    [(program, worker), *_] = lab.until(lambda: lab.runs_of("c"))
    process.send_signal(ending)
    lab.finish(process, -ending if ending == signal.SIGKILL else 130)
    lab.until(lambda: lab.gone(program) and lab.gone(worker) and not list(lab.scratch.iterdir()))

    lab.gate("c").unlink()
    finished = lab.runs_of("a"), lab.runs_of("b")
    resumed = lab.run(*ISOLATE, "-j1")
    assert "2 to evaluate, 2 already" in resumed.stderr
    assert (lab.runs_of("a"), lab.runs_of("b")) == finished
    assert lab.results(resumed) == lab.results(lab.run(*ISOLATE, "-j3", "--fresh"))
    assert [each["verdict"] for each in lab.results(resumed)] == ["isolated", "consistent"] * 2


def test_a_worker_that_dies_is_replaced_and_a_program_that_always_ends_it_is_recorded(lab):
    for name in "abc":
        lab.add(name)
    lab.gate("a").touch()
    lab.gate("b").touch()
    process = lab.start("run", lab.corpus, *lab.pair, *COMPARE, "-j1", "--timeout", "300")
    killed = set()
    for name in "abbb":
        workers = lab.until(lambda name=name, killed=killed: {worker for _, worker in lab.runs_of(name)} - killed)
        killed |= workers
        os.kill(workers.pop(), signal.SIGKILL)
        lab.gate("a").unlink(missing_ok=True)
    results = lab.results(lab.finish(process))
    assert [each["verdict"] for each in results] == ["different", "error", "different"]
    assert "died 3 times" in results[1]["error"] and "SIGKILL" in results[1]["error"]
    lab.gate("b").unlink()
    retried = lab.run(*COMPARE, "--retry")
    assert "1 to evaluate" in retried.stderr and lab.results(retried)[1]["verdict"] == "different"


def test_changed_programs_headers_and_compilers_are_never_mixed_with_old_results(lab):
    lab.add("a")
    lab.add("b")
    lab.add("removed")
    lab.compiler("bin", "1.0")
    lab.pair = ("--good", "gcc -O0", "--bad", "./bin/gcc -O1 -ffast-math", "--store", "old.db")
    lab.run(*COMPARE)
    shutil.copy(lab.folder / "old.db", lab.folder / "first.db")
    assert lab.ciel("diff", "first.db", "old.db").stdout == "0 results changed\n"

    lab.add("b", "2 1")
    shutil.rmtree(lab.corpus / "removed")
    second = lab.run(*COMPARE)
    assert "1 to evaluate, 1 already" in second.stderr
    assert brief(lab.results(second)) == [("a", "different", "zero/number"), ("b", "consistent", None)]
    changes = json.loads(lab.ciel("diff", "first.db", "old.db", "--json", "-", status=1).stdout)["changes"]
    assert [(each["name"], each["changed"][:2]) for each in changes] == [
        ("b", ["program", "verdict"]),
        ("removed", ["removed"]),
    ]

    (lab.corpus / "common.h").touch()
    assert "2 to evaluate" in lab.run(*COMPARE).stderr
    assert "--no-isolate" in lab.run(*ISOLATE, status=2).stderr
    lab.compiler("bin", "2.0")
    refused = lab.run(*COMPARE, status=2).stderr
    assert "gcc 1.0" in refused and "gcc 2.0" in refused and "--fresh" in refused


def test_shards_of_a_matrix_with_several_inputs_add_up_to_the_whole(lab):
    for name in "abc":
        lab.add(name)
    lab.add("b", "2 1", input_name="input-2.txt")
    lab.pair = ("--config", "gcc -O0", "--config", "gcc -O1", "--config", "gcc -O1 -ffast-math")
    whole = lab.results(lab.run(*COMPARE, "--store", "whole.db"))
    assert len(whole) == 4 * 3
    assert [(each["name"], each["input"]) for each in whole if each["verdict"] == "different"] == [
        (name, "input.txt") for name in "aabbcc"
    ]
    parts = [lab.results(lab.run(*COMPARE, "--shard", f"{k}/2", "--store", f"{k}.db")) for k in (1, 2)]
    assert [{each["name"] for each in part} for part in parts] == [{"a", "c"}, {"b"}]
    assert lab.results(lab.ciel("report", "2.db", "1.db", "--json", "-")) == whole
    assert "Missing" not in lab.ciel("merge", "1.db", "2.db", "--out", "merged.db").stdout
    assert lab.ciel("diff", "whole.db", "merged.db").stdout == "0 results changed\n"
    assert "0 to evaluate" in lab.run(*COMPARE, "--store", "merged.db").stderr
    assert lab.results(lab.run(*COMPARE, "--shard", "4/4")) == []


def test_a_shard_that_never_ran_is_named(lab):
    for name in "abc":
        lab.add(name)
    for k in (1, 3):
        assert "Missing" not in lab.run(*COMPARE, "--shard", f"{k}/3", "--store", f"{k}.db").stderr
    said = "Missing shards, whose programs are not counted: 2/3"
    assert said in lab.ciel("merge", "1.db", "3.db", "--out", "merged.db").stdout
    assert said in lab.ciel("report", "merged.db", "--report", "page").stdout
    assert said in (lab.folder / "page/report.html").read_text()
    assert json.loads((lab.folder / "page/result.json").read_text())["missing_shards"] == ["2/3"]
    lab.run(*COMPARE, "--store", "merged.db")
    assert "Missing" not in lab.ciel("report", "merged.db").stdout


def test_a_flag_that_nothing_builds_with_stops_the_run_but_bad_programs_do_not(lab):
    for number in range(20):
        lab.add(f"broken-{number}", source="this is not C")
    lab.add("working")
    assert lab.results(lab.run(*COMPARE))[-1]["verdict"] == "different"
    stopped = lab.ciel("run", lab.corpus, "--good", "gcc", "--bad", "gcc -fno-such-flag", status=2)
    assert "-fno-such-flag" in stopped.stderr.rpartition("empty program")[2] and "[9/21]" not in stopped.stderr


def test_a_corpus_in_which_everything_fails_exits_2_and_is_tried_again(lab):
    lab.add("broken", source="this is not C")
    for _ in range(2):
        stderr = lab.run(status=2).stderr
        assert "1 to evaluate" in stderr and "no program could be evaluated" in stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--bad", "no-such-cc -O2"], "no-such-cc"),
        (["--shard", "0/2"], "K from 1 to N"),
        (["--timeout", "nan"], "seconds"),
        (["--config", "gcc"], "--config"),
        (["--json", "missing/out.json"], "missing/out.json"),
        (["--store", "same", "--csv", "same"], "named twice"),
        (["--store", "my corpus/a/results.db"], "inside the program"),
        (["--json", "my corpus/a/results.json"], "inside the program"),
        (["--csv", "main.c"], "would overwrite a source file"),
        (["--store", "missing/results.db"], "missing/results.db"),
    ],
)
def test_what_cannot_work_is_refused_before_any_program_runs(lab, words, message):
    lab.add("a")
    assert message in lab.run(*words, status=2).stderr
    assert lab.runs_of("a") == []


@pytest.mark.needs("nvcc")
def test_gpu_programs_with_no_gpu_are_refused_at_once(lab):
    if nvidia_gpu():
        pytest.skip("there is a GPU")
    program = lab.add("a")
    (program / "main.c").rename(program / "main.cu")
    stderr = lab.ciel("run", lab.corpus, "--good", "gcc", "--bad", "nvcc", status=2).stderr
    assert "needs an NVIDIA GPU" in stderr and "to evaluate" not in stderr


@pytest.mark.gpu
def test_generated_cuda_and_hip_programs_are_isolated_on_a_gpu(lab):
    for name in ("cuda-extreme/program-000001", "cuda-ordinary/program-000001", "hip-extreme/program-000001"):
        shutil.copytree(Path(__file__).parents[2] / "corpora" / "generated" / name, lab.corpus / name)
    lab.pair = ("--good", "gcc -O0", "--bad", "nvcc -O3 --use_fast_math")
    results = lab.results(lab.run(*ISOLATE))
    assert {each["verdict"] for each in results} - {"consistent"} == {"isolated"}, json.dumps(results, indent=1)
