"""Results in SQLite. Each is committed as it comes, and none is read back but one at a time.

A row is named by its `Key` and the digest of its program. It has no document until evaluated. Rows that the latest
run had no use for, as their program changed or left, are kept but not `current`.
"""

import contextlib
import itertools
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ciel.corpus.classes import classify
from ciel.corpus.task import Key, Task
from ciel.envelope import Document
from ciel.errors import CielError

FORMAT = 1
_APPLICATION = int.from_bytes(b"Ciel", "big")
_PAGE = 256
_SHARDS_NAMED = 100
_KEY = "name, input, good, bad"
_SCHEMA = (
    "CREATE TABLE toolchain (subject TEXT PRIMARY KEY, version TEXT NOT NULL)",
    f"""CREATE TABLE results (
        name TEXT NOT NULL, input TEXT NOT NULL, good TEXT NOT NULL, bad TEXT NOT NULL, digest TEXT NOT NULL,
        current INTEGER NOT NULL, verdict TEXT, document TEXT, PRIMARY KEY ({_KEY}, digest))""",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)
_PLANNED = f"""EXISTS (SELECT 1 FROM plan WHERE ({_KEY}, digest) =
    (results.name, results.input, results.good, results.bad, results.digest))"""


@dataclass(frozen=True)
class Row:
    key: Key
    digest: str
    document: Document


@contextlib.contextmanager
def open_store(path: Path | None, *, create: bool = False) -> Iterator["Store"]:
    """With no path, a store that lasts for the `with` block, on disk like any other."""
    if path and not path.is_file() and (path.exists() or not create):
        raise CielError(f"{path} is not a file; name a store that `ciel corpus run` wrote")
    label = str(path or "a temporary store")
    if path and path.exists() and path.stat().st_size == 1:  # SQLite takes such a file for empty, and overwrites it
        raise _foreign(label)
    try:
        # Writable even to read, so that SQLite can roll back the transaction of a run that was killed.
        target = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}" if path else ""
        with contextlib.closing(sqlite3.connect(target, uri=True, timeout=60, isolation_level=None)) as database:
            yield Store(database, label, create or not path)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise _foreign(label) from None
        raise CielError(f"cannot use the store {label}: {error}; check the file, its folder and the disk") from None


def _foreign(label: str) -> CielError:
    return CielError(f"{label} is not a store of Ciel's, and was left as it is; name another file")


class Store:
    def __init__(self, database: sqlite3.Connection, label: str, create: bool) -> None:
        self._database, self.label = database, label
        self._shown = "current"
        self._origins: dict[str, str] = {}
        """For each subject of the toolchain, the store that it was first absorbed from."""
        if create and self._is_blank():
            with self._transaction():
                if self._is_blank():
                    for statement in _SCHEMA:
                        database.execute(statement)
        if self._value("PRAGMA application_id") != _APPLICATION:
            raise _foreign(label)
        if (found := self._value("PRAGMA user_version")) != FORMAT:
            raise CielError(f"{label} has format {found}, and this Ciel reads format {FORMAT}; upgrade Ciel")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA cache_size = -512")

    def toolchain(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT subject, version FROM toolchain ORDER BY subject"))

    def adopt(self, toolchain: Mapping[str, str], source: str, advice: str) -> None:
        """Note what the results come from, unless some here came from something else."""
        with self._transaction():
            if not self._value("SELECT EXISTS (SELECT 1 FROM results WHERE verdict != 'error')"):
                self._database.executemany("DELETE FROM toolchain WHERE subject = ?", zip(toolchain))
            known = self.toolchain()
            for subject, version in toolchain.items():
                if known.get(subject, version) != version:
                    raise CielError(
                        f"for {subject}, {self._origins.get(subject, self.label)} has results from {known[subject]!r}, "
                        f"and {source} has {version!r}; {advice}"
                    )
            self._database.executemany("INSERT OR IGNORE INTO toolchain VALUES (?, ?)", toolchain.items())

    def clear(self) -> None:
        with self._transaction():
            self._database.execute("DELETE FROM results")
            self._database.execute("DELETE FROM toolchain")
            self._database.execute("DROP TABLE IF EXISTS shards")

    def cover(self, shards: Iterable[tuple[int, int]]) -> None:
        """Note that runs of these shards, each a number and a count, have written here."""
        with self._transaction():
            self._database.execute("CREATE TABLE IF NOT EXISTS shards (number, count, PRIMARY KEY (number, count))")
            self._database.executemany("INSERT OR IGNORE INTO shards VALUES (?, ?)", shards)

    def missing_shards(self) -> list[str]:
        """The first of those that no run has written here. None for a run under way, which shows its own shard, nor
        where the programs were divided in more than one way."""
        shards = self._shards()
        if self._shown == _PLANNED or len(counts := {count for _, count in shards}) != 1:
            return []
        (count,) = counts
        missing = (f"{number}/{count}" for number in range(1, count + 1) if (number, count) not in shards)
        return list(itertools.islice(missing, _SHARDS_NAMED))

    def _shards(self) -> set[tuple[int, int]]:
        """Results that do not say pass for a whole run."""
        if not self._value("SELECT count(*) FROM sqlite_master WHERE name = 'shards'"):
            return {(1, 1)} if self._value("SELECT EXISTS (SELECT 1 FROM results)") else set()
        return set(self._database.execute("SELECT number, count FROM shards"))

    def plan(self, tasks: Iterable[Task], in_other_shard: Callable[[str], bool]) -> int:
        """Make `tasks` the current rows, and the only ones this object shows. Returns how many of them stand in for
        a result from another version of their program."""
        database = self._database
        database.execute(f"CREATE TEMP TABLE plan ({_KEY}, digest, program, needs_gpu, PRIMARY KEY ({_KEY}, digest))")
        with self._transaction("DEFERRED"):  # locks nothing but the temporary table, while programs are read
            rows = ((*task.key, task.digest, json.dumps(task.program), task.needs_gpu) for task in tasks)
            database.executemany("INSERT INTO plan VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        database.create_function("in_other_shard", 1, in_other_shard)
        with self._transaction():
            changed = self._value(
                f"SELECT count(*) FROM results JOIN plan USING ({_KEY}) "
                "WHERE current AND verdict NOT NULL AND results.digest != plan.digest"
            )
            database.execute(f"INSERT OR IGNORE INTO results SELECT {_KEY}, digest, 1, NULL, NULL FROM plan")
            database.execute(f"UPDATE results SET current = {_PLANNED} WHERE NOT in_other_shard(name)")
        self._shown = _PLANNED
        return changed

    def forget(self, verdicts: Iterable[str], good: str, bad: str) -> None:
        self._database.executemany(
            f"UPDATE results SET verdict = NULL, document = NULL WHERE {self._shown} "
            "AND verdict = ? AND good = ? AND bad = ?",
            [(verdict, good, bad) for verdict in verdicts],
        )

    def has_answer(self, good: str, bad: str) -> bool:
        where = f"{self._shown} AND verdict != 'error' AND good = ? AND bad = ?"
        return bool(self._value(f"SELECT EXISTS (SELECT 1 FROM results WHERE {where})", good, bad))

    def pairs(self) -> list[tuple[str, str]]:
        return list(self._database.execute(f"SELECT DISTINCT good, bad FROM results WHERE {self._shown} ORDER BY 1, 2"))

    def count(self, *, pending: bool) -> int:
        return self._value(f"SELECT count(*) FROM results WHERE {self._shown} AND (verdict IS NULL) = ?", pending)

    def pending(self) -> Iterator[Task]:
        """The planned tasks with no result. They are fetched by the page, so no query is open while results come."""
        last = 0
        while page := self._database.execute(
            f"SELECT plan.rowid, {_KEY}, program, digest, needs_gpu FROM plan CROSS JOIN results "
            f"USING ({_KEY}, digest) WHERE plan.rowid > ? AND verdict IS NULL ORDER BY plan.rowid LIMIT {_PAGE}",
            (last,),
        ).fetchall():
            last = page[-1][0]
            for _, *key, program, digest, needs_gpu in page:
                yield Task(Key(*key), json.loads(program), digest, bool(needs_gpu))

    def record(self, task: Task, result: Document) -> Document:
        key = task.key
        document = {"name": key.name, "input": key.input or None, **result, "class": classify(result)}
        document.setdefault("good", {"configuration": key.good})
        document.setdefault("bad", {"configuration": key.bad})
        self._database.execute(
            f"UPDATE results SET verdict = ?, document = ? WHERE ({_KEY}, digest) = (?, ?, ?, ?, ?)",
            (result["verdict"], json.dumps(document), *key, task.digest),
        )
        return document

    def rows(self) -> Iterator[Row]:
        """In the order of their keys. Fetched by the page, so a slow reader does not lock out a run."""
        last = ["", "", "", ""]
        while page := self._database.execute(
            f"SELECT {_KEY}, digest, document FROM results WHERE ({_KEY}) > (?, ?, ?, ?) AND verdict NOT NULL "
            f"AND {self._shown} ORDER BY {_KEY} LIMIT {_PAGE // 8}",
            last,
        ).fetchall():
            last = page[-1][:4]
            for *key, digest, document in page:
                try:
                    parsed = json.loads(document)
                except (ValueError, TypeError):
                    raise CielError(f"the result of {key[0]} in {self.label} is damaged; run with --fresh") from None
                yield Row(Key(*key), digest, parsed)

    def absorb(self, other: "Store") -> None:
        """Add the current rows of `other`. Where both have a row, an answer beats an error, which beats nothing."""
        self.adopt(other.toolchain(), other.label, "they cannot be mixed, but `ciel corpus diff` compares them")
        self._origins = dict.fromkeys(other.toolchain(), other.label) | self._origins
        columns = f"{_KEY}, digest, current, verdict, document"
        with self._transaction():
            self._database.executemany(
                "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
                "SET verdict = excluded.verdict, document = excluded.document "
                "WHERE excluded.verdict NOT NULL AND coalesce(verdict, 'error') = 'error'",
                other._database.execute(f"SELECT {columns} FROM results WHERE current"),
            )
            twice = f"SELECT name FROM results WHERE current GROUP BY {_KEY} HAVING count(*) > 1"
            if found := self._database.execute(twice).fetchone():
                raise CielError(f"{other.label} is from another version of the program {found[0]}; run it again")
        self.cover(other._shards())

    def _is_blank(self) -> bool:
        return not self._value("SELECT count(*) FROM sqlite_master") and not self._value("PRAGMA application_id")

    def _value(self, query: str, *parameters: object) -> int:
        return int(self._database.execute(query, parameters).fetchone()[0])

    @contextlib.contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self._database.execute(f"BEGIN {kind}")
        with self._database:
            yield
