"""The baseline of rounds.py: the same bisection with nothing to speed it up.

It reads every unit, gives all sites one weight, and rebuilds and runs both sides for each trial, one trial at a time.
It takes a job's settings as JSON, runs in the program's folder, and prints the verdict and culprits as JSON.
"""

import json
import sys
from pathlib import Path

from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.localise.journal import Journal
from ciel.localise.trials import Trials
from ciel.program.request import make_job
from ciel.promote.promotion import Strength
from ciel.search import Entry, minimise
from ciel.sides.baseline import measure
from ciel.sides.context import Context
from ciel.toolchain.process import Runner


def main() -> None:
    with Runner(1) as runner:
        baseline = measure(Context(make_job(Path(), json.loads(sys.argv[1])), runner))
        instrument = Instrumenter(baseline)
        sites = instrument.read()
        known = instrument.catalogue.sites
        trials = Trials(baseline, instrument, Journal(baseline, instrument), Strength.EXACT, None)
        trials.careful = True
        found = minimise([Entry(number, (known[number].file, *known[number].regions)) for number in sites], trials)
        culprits = [vars(culprit) for culprit in places.culprits(instrument.catalogue, found.sites)]
    print(json.dumps({"verdict": "isolated" if culprits else "unresolved", "culprits": culprits}))


if __name__ == "__main__":
    main()
