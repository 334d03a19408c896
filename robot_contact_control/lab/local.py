"""Runs jobs in processes on this machine, through joblib."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

from joblib import Parallel, delayed, parallel_config

from robot_contact_control.lab.jobs import Done, Work, attempt, died

_PARENT_CHECK = 0.5  # s


def run_locally(
    work: Work, jobs: Mapping[str, Any], workers: int, keep: Callable[[Done], None]
) -> None:
    """Hand each outcome to `keep` as it comes."""
    waiting = dict(jobs)

    def finish(done: Done) -> None:
        keep(done)
        del waiting[done.key]

    while waiting and not _survives(work, dict(waiting), workers, finish):
        # One death ends the whole pool. Jobs start in order, so the culprit is among the first.
        for key in list(islice(waiting, workers)):
            if not _survives(work, {key: waiting[key]}, 1, finish):
                finish(died(key))


def _survives(
    work: Work, jobs: Mapping[str, Any], workers: int, keep: Callable[[Done], None]
) -> bool:
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_serve, initargs=(os.getpid(),)
    ):
        outcomes = Parallel(
            n_jobs=max(2, workers),  # with 1, joblib would let a job crash this very process
            pre_dispatch=workers,
            batch_size=1,
            max_nbytes=None,
            return_as="generator_unordered",
        )(delayed(attempt)(work, key, job) for key, job in jobs.items())
        try:
            for done in outcomes:
                keep(done)
        except BrokenProcessPool:
            return False
        finally:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that unfinished jobs are being cancelled
                outcomes.close()
    return True


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_CHECK)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
