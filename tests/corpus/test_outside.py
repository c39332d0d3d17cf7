import csv
import io
import json

from ciel.corpus import outside
from ciel.corpus.programs import Corpus
from ciel.corpus.run import Plan, Shard
from ciel.corpus.store import open_store
from ciel.report import corpus_export, corpus_page

PAIRS = [("gcc -I../../include", "gcc -O2")]


def test_a_change_to_a_named_file_outside_the_corpus_is_another_program(write):
    folder = write("corpus/p/m.c", '#include "../../shared.h"\nint main(void) {}')
    write("corpus/p/input.txt", f'../../mesh.dat "{folder}/table.dat"')
    digests = set()
    for name in ("shared.h", "include/a.h", "mesh.dat", "table.dat", "unrelated.h"):
        write(name, "changed")
        outside._described.cache_clear()
        digests |= {task.digest for task in Plan(Corpus.find(folder / "corpus"), PAIRS, Shard()).tasks()}
    assert len(digests) == 4


def test_a_warning_shows_in_every_export(write):
    (task,) = Plan(Corpus.find(write("p/m.c", "")), PAIRS, Shard()).tasks()
    table, document = io.StringIO(), io.StringIO()
    with open_store(None) as store:
        store.plan([task], lambda name: False)
        store.record(task, {"verdict": "consistent", "culprits": [], "warnings": ["no kernel ran"]})
        assert "p: no kernel ran" in corpus_export.table(store)
        corpus_export.write_csv(store, table)
        corpus_export.write_json(store, document)
    assert next(csv.DictReader(io.StringIO(table.getvalue())))["warnings"] == "no kernel ran"
    assert "Warning: no kernel ran" in corpus_page.render(json.loads(document.getvalue()))
