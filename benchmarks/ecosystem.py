"""Checks published packages with the working tree and with a base revision, and prints what differs.

Going blind removes findings too, so the models that are traced fully are compared as well.

    python -m benchmarks.ecosystem [--base REVISION] [PACKAGE ...]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.packages import build, source

PACKAGES = Path(__file__).with_name("packages.txt").read_text().split()

# Run by each build's own Python, since only the API lists the models one by one.
_SURVEY = """
import json, os, sys, rflint
folder, *search_paths = sys.argv[1:]
run = rflint.check(folder, search_paths=search_paths, cache=False)
place = lambda place: f"{os.path.relpath(place.path, folder)}:{place.line}"
print(json.dumps([
    [f"{place(finding.place)} {finding.code} {finding.message}" for finding in run.findings],
    [f"{place(model.place)} {model.name}" for model in run.models if not model.blind_spots],
    len(run.models),
    run.internal_errors,
]))
"""


class Survey(NamedTuple):
    findings: list[str]
    traced_fully: list[str]
    models: int
    internal_errors: list[str]


def survey(rflint: Path, requirement: str) -> Survey:
    folders = [str(source(name)) for name in (requirement, *PACKAGES)]
    command = [rflint.with_name("python"), "-P", "-c", _SURVEY, *folders]
    return Survey(*json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def print_changes(what: str, before: list[str], after: list[str]) -> None:
    for sign, lines in (("-", set(before) - set(after)), ("+", set(after) - set(before))):
        for line in sorted(lines):
            print(f"  {sign} {what}: {line}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("packages", nargs="*", help="names from packages.txt; all of them by default")
    parser.add_argument("--base", help="a git revision to compare with")
    options = parser.parse_args()
    new, old = build(), options.base and build(options.base)
    failed = False
    for requirement in PACKAGES:
        if options.packages and requirement.partition("==")[0] not in options.packages:
            continue
        after = survey(new, requirement)
        counts = (
            f"{len(after.traced_fully)} of {after.models} models traced fully, {len(after.findings)} findings"
        )
        print(f"{requirement}: {counts}", *after.internal_errors, sep="\n  internal error: ", flush=True)
        failed |= bool(after.internal_errors)
        if old:
            before = survey(old, requirement)
            print_changes("finding", before.findings, after.findings)
            print_changes("traced fully", before.traced_fully, after.traced_fully)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
