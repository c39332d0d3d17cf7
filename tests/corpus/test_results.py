import contextlib
import csv
import io
import json
import math
import os
import sqlite3
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciel.corpus.classes import classify
from ciel.corpus.pool import Pool
from ciel.corpus.programs import Corpus
from ciel.corpus.run import Plan, Shard
from ciel.corpus.store import open_store
from ciel.corpus.task import Key, Method, Task, failure, gist
from ciel.errors import CielError
from ciel.report import corpus_diff, corpus_export

EXITED = {"ending": "exited", "status": 0}


def result(good="1", bad="2", expression="a * b", cause=None, **fields):
    culprit = {"file": "t.c", "line": 3, "column": 5, "expression": expression, "cause": cause}
    differences = [{"where": "stdout", "line": 1, "good": good, "bad": bad}]
    sides = {"good": EXITED, "bad": EXITED}
    return {"verdict": "isolated", "culprits": [culprit], "differences": differences, **sides, **fields}


def fill(store, results, bad="cc -O3", digest="d"):
    tasks = [Task(Key(name, "", "cc", bad), name, digest, False) for name in results]
    store.plan(tasks, lambda name: False)
    for task in tasks:
        if results[task.program]:
            store.record(task, results[task.program])


def written(write, store):
    file = io.StringIO(newline="")
    write(store, file)
    return file.getvalue()


def kind(value):
    return "nan" if math.isnan(value) else "infinity" if math.isinf(value) else "number" if value else "zero"


@given(st.floats(width=32), st.floats(width=32))
def test_the_class_is_the_same_in_every_notation(good, bad):
    notations = [repr, float.hex, "step 3: x={:+.9E} m".format]
    notations += [lambda value, code=code: struct.pack(code, value).hex(" ") for code in ("<f", "<d")]
    for show in notations:
        if show(good) != show(bad):
            assert classify(result(show(good), show(bad))) == f"{kind(good)}/{kind(bad)}"


@pytest.mark.parametrize(
    ("difference", "expected"),
    [
        (result("nan", "-nan(ind)"), "nan/nan"),
        (result("info 1e-4000 7", "info 1e+4000 7"), "number/number"),
        (result("1.0 -0.000", "1.0 0.000"), "zero/zero"),
        (result("converged in 3", "diverged in 9"), "text"),
        (result("1.5", "(no line)"), "text"),
        ({**result(), "bad": {"ending": "crashed", "status": 11}}, "crashed"),
        ({**result(), "bad": {"ending": "exited", "status": 1}}, "exit-status"),
        (result(verdict="unstable"), None),
    ],
)
def test_classes_beyond_plain_numbers(difference, expected):
    assert classify(difference) == expected


def test_a_field_that_the_comparison_excused_does_not_set_the_class():
    timed = result("took 0.5 s: 1.5", "took 0.25 s: -inf")
    timed["differences"][0] |= {"good_spans": [[12, 15]], "bad_spans": [[13, 17]]}
    assert classify(timed) == "number/infinity"


def test_csv_cells_stay_text():
    names = ["=1+1", "+x", "@SUM(A1)", "\t=1", " =1", 'a,"b"\nc;=1']
    with open_store(None) as store:
        fill(store, {name: result("-1.5e-3", "-nan", expression="-a * b") for name in names})
        rows = list(csv.DictReader(io.StringIO(written(corpus_export.write_csv, store), newline="")))
    assert {row["name"] for row in rows} == {"'" + name for name in names[:-1]} | {names[-1]}
    assert {(row["expressions"], row["good_output"], row["bad_output"]) for row in rows} == {
        ("'-a * b", "-1.5e-3", "'-nan")
    }


def test_exports_are_sorted_complete_and_show_causes_once_known():
    names = [f"p{number}" for number in range(700, 0, -1)]
    with open_store(None) as store:
        fill(store, {**dict.fromkeys(names, result()), "q": None, "r": None})
        document = json.loads(written(corpus_export.write_json, store))
        assert [each["name"] for each in document["programs"]] == sorted(names) and document["pending"] == 2
        assert "cause" not in corpus_export.table(store) and "2 more" in corpus_export.table(store)
        store.record(next(store.pending()), result(cause="contraction"))
        assert ["isolated", "number/number", "contraction", "1"] in map(
            str.split, corpus_export.table(store).splitlines()
        )


def test_diff_sets_one_compiler_against_its_successor():
    with open_store(None) as old, open_store(None) as new:
        fill(old, {"same": result(), "moved": result(), "mended": result(), "gone": result()}, bad="cc-12 -O3")
        agrees = result(verdict="consistent", culprits=[], differences=[])
        now = {"same": result(cause="contraction"), "moved": result(expression="c / d"), "mended": agrees}
        fill(new, {**now, "new": failure("no")}, bad="cc-13 -O3")
        changes = {each["name"]: each for each in corpus_diff.changes(old, new)}
    assert {name: each["changed"][0] for name, each in changes.items()} == {
        "gone": "removed",
        "mended": "verdict",
        "moved": "culprits",
        "new": "added",
    }
    assert corpus_diff.describe(changes["moved"], False) == "moved\n  culprits: t.c:3:5 a * b  ->  t.c:3:5 c / d"


def test_a_search_that_was_not_asked_for_is_no_change():
    with open_store(None) as old, open_store(None) as new:
        fill(old, {"a": result(), "b": result()})
        fill(
            new, {"a": result(verdict="different", culprits=[]), "b": result(bad="3", verdict="different", culprits=[])}
        )
        assert [(each["name"], each["changed"]) for each in corpus_diff.changes(old, new)] == [("b", ["differences"])]


def test_an_error_in_one_line_keeps_the_compilers_complaint():
    message = "'cc' cannot compile a.c:\n  a.c: In function 'main':\n  a.c:1:13: error: 'x' undeclared\n  1 | x"
    assert gist(message) == "'cc' cannot compile a.c: a.c:1:13: error: 'x' undeclared"
    assert gist("it crashed. Check it\n  its last words") == "it crashed. Check it"


def test_a_refused_merge_names_the_two_shards(tmp_path):
    with open_store(None) as merged, pytest.raises(CielError, match=r"/1 has results from '1', and .*/2 has '2'"):
        for version in "12":
            with open_store(tmp_path / version, create=True) as shard:
                shard.adopt({"cc": version}, "", "")
                fill(shard, {version: result()})
                merged.absorb(shard)


@pytest.mark.parametrize(("version", "digest", "message"), [("2", "d", "cannot be mixed"), ("1", "e", "program a")])
def test_stores_from_other_compilers_or_programs_do_not_merge(version, digest, message):
    with open_store(None) as first, open_store(None) as second:
        first.adopt({"cc": "1"}, "", "")
        second.adopt({"cc": version}, "", "")
        fill(first, {"a": result()})
        fill(second, {"a": result()}, digest=digest)
        with pytest.raises(CielError, match=message):
            first.absorb(second)


@pytest.mark.parametrize("create", [False, True])
def test_foreign_newer_and_damaged_files_are_refused_and_left_alone(tmp_path, create):
    (tmp_path / "text").write_text("precious\n" * 100)
    (tmp_path / "tiny").write_text("x")
    for name in ("newer", "cut"):
        with open_store(tmp_path / name, create=True) as store:
            fill(store, {f"p{number}": result() for number in range(50)})
    os.truncate(tmp_path / "cut", 5000)
    for name, statement in (("newer", "PRAGMA user_version = 2"), ("other", "CREATE TABLE results (x)")):
        with contextlib.closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    expected = dict.fromkeys(("text", "tiny", "other"), "not a store") | {"newer": "upgrade Ciel", "cut": "malformed"}
    for name, message in expected.items():
        before = (tmp_path / name).read_bytes()
        with pytest.raises(CielError, match=message), open_store(tmp_path / name, create=create) as store:
            corpus_export.table(store)
        assert (tmp_path / name).read_bytes() == before


def test_odd_folders_are_found_once_each(lab):
    lab.add("set/a")
    lab.add(".hidden")
    latin = lab.add("latin").rename(lab.corpus / os.fsdecode(b"caf\xe9"))
    (lab.corpus / "set" / "circle").symlink_to(lab.corpus)
    (lab.corpus / "linked").symlink_to(lab.corpus / "set" / "a")
    (latin / "circle").symlink_to(latin)
    (latin / "dangling").symlink_to("nowhere")
    os.mkfifo(latin / "pipe")
    plan = Plan(Corpus.find(lab.corpus), [("gcc", "gcc -O2")], Shard())
    with open_store(None) as store:
        store.plan(plan.tasks(), plan.in_other_shard)
        tasks = list(store.pending())
    assert [task.key.name for task in tasks] == ["caf\\xe9", "linked", "set/a"]
    assert all((lab.corpus / task.program / "main.c").is_file() for task in tasks)
    with pytest.raises(CielError, match="ciel isolate"):
        Corpus.find(lab.corpus / "set" / "a")


def test_an_evaluation_past_its_limit_is_stopped_and_not_tried_again(lab, monkeypatch):
    program = lab.add("a")
    lab.gate("a").touch()
    monkeypatch.setattr(Method, "limit", 1)
    pool = Pool()
    reply = pool.evaluate(program, Key("a", "input.txt", "gcc", "gcc -O1"), Method(timeout=300), 1, lambda: False)
    pool.release_idle()
    assert reply["verdict"] == "error" and "limit of 1 s" in reply["error"]
    assert len({worker for _, worker in lab.runs_of("a")}) <= 1
