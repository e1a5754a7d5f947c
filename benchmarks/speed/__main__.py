"""Times rflint beside its peers, in one run on one machine, and prints Markdown tables. Linux only.

python -m benchmarks.speed [--only PART ...] [--repositories FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.packages import build
from benchmarks.speed import cold, editor, growth, interfaces, repositories, runs, warm
from benchmarks.speed.bench import Bench

PARTS = {
    part.__name__.rpartition(".")[2]: part.measure
    for part in (cold, warm, editor, runs, growth, interfaces, repositories)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    add("--repositories", type=Path, metavar="FOLDER", help="one that holds a checkout in each subfolder")
    add("--rflint", type=Path, metavar="COMMAND", help="default: the working tree, newly installed")
    add("--quick", action="store_true", help="few repeats, and no `timm/models`: to see that a part works")
    given = parser.parse_args()
    parts = given.only or [part for part in PARTS if part != "repositories" or given.repositories]
    if "repositories" in parts and not (given.repositories and given.repositories.is_dir()):
        parser.error("the part `repositories` needs a folder in --repositories")
    with tempfile.TemporaryDirectory() as folder:
        rflint = given.rflint.absolute() if given.rflint else build()
        bench = Bench(Path(folder), rflint, given.quick, given.repositories)
        for part in parts:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
