"""Runs a long batch: `python -m tests.differential --models 2000`."""

import argparse
import sys

from . import comparison
from .batch import run_batch
from .contracts import judging
from .generator import DIALECTS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--framework", choices=DIALECTS, help="default: both")
    parser.add_argument("--models", type=int, default=2000, help="for each framework")
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    parser.add_argument(
        "--show", type=int, default=3, help="how many troubled models to print, shortest first"
    )
    parser.add_argument("--contracts", action="store_true", help="sequence models, judged on their contracts")
    options = parser.parse_args()
    judge = judging.judge if options.contracts else comparison.judge
    failed = False
    for framework in [options.framework] if options.framework else DIALECTS:
        batch = run_batch(framework, range(options.seed, options.seed + options.models), judge)
        troubled = batch.disagreeing or batch.with_unknowns
        for account in sorted(map(batch.account, troubled), key=len)[: options.show]:
            print(account)
        print(batch.summary())
        failed |= bool(batch.disagreeing)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
