"""The life of a worker's process: jobs, and between them its garbage."""

import gc
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection

from rflint.engine.workspace import Workspace
from rflint.project.settings import Options, SettingsError
from rflint.results.internal_errors import internal_error
from rflint.server.jobs import JobError, workspace_at

_BACK_TO_BACK = 0.005  # seconds within which the next job of a queue arrives
# More survivors of a collection than this are left out of the next ones, as those would pause too long.
_MANY_SURVIVORS = 100_000
# All objects are swept once the worker has been idle for this many seconds, or has done this many jobs.
_IDLE, _JOBS_PER_SWEEP = 30, 100


def serve_jobs(connection: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops its workers
    threading.Thread(target=_exit_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(niceness)
    gc.freeze()
    gc.set_threshold(2_500_000, 0, 0)  # garbage is collected between jobs, when nobody waits
    workspace, version = Workspace(Options()), -1
    with suppress(EOFError, OSError):
        for number in count(1):
            job, snapshot, argument = connection.recv()
            try:
                if snapshot.version != version:
                    workspace, version = workspace_at(snapshot, workspace), snapshot.version
                answer = job(workspace, argument)
            except SettingsError as error:
                answer = JobError(str(error))
            except Exception as error:
                answer = JobError(f"internal error: {internal_error('server', error)}")
            connection.send(answer)
            _collect_garbage(connection, sweep=number % _JOBS_PER_SWEEP == 0)


def _collect_garbage(connection: Connection, sweep: bool) -> None:
    """A job's compiled code outlives it until the next edit, so young objects alone are not enough."""
    if connection.poll(_BACK_TO_BACK):
        gc.collect(0)
    else:
        gc.collect()
        if len(gc.get_objects()) > _MANY_SURVIVORS:
            gc.freeze()
    if sweep or not connection.poll(_IDLE):
        gc.unfreeze()
        gc.collect()
        gc.freeze()


def _exit_with_the_server() -> None:
    """A server that is killed can't stop its workers, and a job may be long."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
