"""The API leaves the calling process as it found it."""

import subprocess
import sys

import pytest

from tests.scratch import MISCOUNTED, Project

# In a new process, since a setting that an earlier test had changed for good would look unchanged.
SCRIPT = """
import gc, logging, os, signal, sys, threading, warnings

def state():
    return {
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "environment": dict(os.environ),
        "directory": os.getcwd(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "recursion limit": sys.getrecursionlimit(),
        "digits": sys.get_int_max_str_digits(),
        "import path": list(sys.path),
        "hooks": (sys.excepthook, sys.gettrace(), sys.getprofile(), sys.stdout, sys.stderr),
        "threads": (threading.active_count(), threading.stack_size()),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
    }

before = state()
import rflint
from rflint.engine import responder, workers

responder._BYTES_PER_WORKER = 1
workers._FORKS = sys.argv[1] == "fork"
for jobs in (1, 2):
    print(*(finding.code for finding in rflint.check(".", cache=False, jobs=jobs).findings))
print(*(model.name for model in rflint.analyze("net.py", cache=False)))
print("changed:", [name for name, value in state().items() if value != before[name]])
"""


@pytest.mark.parametrize("workers", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_check_and_analyze_change_no_setting_of_the_process(
    project: Project, monkeypatch: pytest.MonkeyPatch, workers: str
) -> None:
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    project.write({"broken.py": "def (", "net.py": MISCOUNTED})
    done = subprocess.run([sys.executable, "-c", SCRIPT, workers], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["RF001 RF304", "RF001 RF304", "model", "changed: []"], done.stderr
