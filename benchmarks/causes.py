"""How many culprits of generated programs get a cause, and what explaining them costs in rounds.

    python benchmarks/causes.py --programs 200 [--language cuda --precision float --bad 'nvcc --use_fast_math']

Programs are taken in order until that many differ. A round is a build and a run of one side and then the other.
The cost of explaining is the time from the confirmed answer to the result, which includes the exceptions.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from ciel.isolation.verdict import isolate
from ciel.program.job import Job
from ciel.program.request import make_job
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Runner
from varsity_gen import Options, generate


def round_seconds(job: Job) -> float:
    """Building and running the good side and then the bad side."""
    with Runner(1) as runner:
        context = Context(job, runner)
        started = time.monotonic()
        for spec in job.sides:
            side = build_side(context, spec)
            side.run(side.build.plain, 60)
        return time.monotonic() - started


def evaluate(options: argparse.Namespace, index: int) -> dict | None:
    shape = Options(language=options.language, precision=options.precision, profile=options.profile)
    began = []

    def listen(stage: str, _: object) -> None:
        if stage in ("explaining", "writing a patch") and stage not in dict(began):
            began.append((stage, time.monotonic()))

    with tempfile.TemporaryDirectory() as folder:
        for name, text in generate(seed=options.seed, index=index, options=shape).files.items():
            (Path(folder) / name).write_text(text)
        job = make_job(Path(folder), {"good": options.good, "bad": options.bad, "jobs": options.jobs})
        result = isolate(replace(job, patch=options.patch), listen)
        times = {"writing a patch": time.monotonic(), **dict(began)}
        if result.verdict == "consistent":
            return None
        rounds = (times["writing a patch"] - times["explaining"]) / round_seconds(job) if began else None
        return {"index": index, "rounds": rounds, **result.to_json()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--language", default="c")
    parser.add_argument("--precision", default="double")
    parser.add_argument("--profile", default="extreme")
    parser.add_argument("--good", default="gcc -O0")
    parser.add_argument("--bad", default="gcc -O3 -ffast-math")
    parser.add_argument("--patch", action="store_true", help="also count the confirmed patches")
    parser.add_argument("--jobs", type=int, help="processes for each program (default: all cores)")
    parser.add_argument("--at-once", type=int, default=1, help="programs at a time")
    parser.add_argument("--log", type=Path, help="write each result there, as a line of JSON")
    options = parser.parse_args()

    results: list[dict] = []
    with ProcessPoolExecutor(options.at_once) as pool:
        for result in filter(None, pool.map(partial(evaluate, options), range(1, 20 * options.programs))):
            results.append(result)
            if options.log:
                with options.log.open("a") as log:
                    log.write(json.dumps(result) + "\n")
            if len(results) == options.programs:
                pool.shutdown(cancel_futures=True)
                break

    isolated = [result for result in results if result["verdict"] == "isolated"]
    culprits = [culprit for result in isolated for culprit in result["culprits"]]
    causes = Counter(culprit["cause"] for culprit in culprits)
    print(f"{len(results)} programs differ; {len(isolated)} isolated, with {len(culprits)} culprits")
    if not culprits:
        return
    print(f"unknown: {causes['unknown']} ({causes['unknown'] / len(culprits):.1%})")
    print("causes:", dict(causes.most_common()))
    print("decided by:", dict(Counter(culprit["explanation"]["basis"] for culprit in culprits).most_common()))
    print("with operands and both values:", sum(bool(culprit["explanation"]["parting"]) for culprit in culprits))
    print("with an avoiding flag:", sum(bool(r["flags"] and r["flags"]["avoid_side"]) for r in isolated))
    if options.patch:
        print("with a confirmed patch:", sum(result["patch"]["confirmed"] for result in isolated))
    print(f"added rounds, median: {statistics.median(result['rounds'] for result in isolated):.1f}")


if __name__ == "__main__":
    main()
