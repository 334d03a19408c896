"""Runs the jobs that a folder does not hold yet, here or on a cluster, and saves each at once."""

from collections.abc import Mapping
from typing import Any

from joblib import cpu_count
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from robot_contact_control.errors import ContactControlError
from robot_contact_control.lab.cluster import check_cluster, run_on_cluster
from robot_contact_control.lab.jobs import Done, Work
from robot_contact_control.lab.local import run_locally
from robot_contact_control.lab.store import Store

MAX_JOBS = 100_000
MAX_WORKERS = 1000


def check_run(jobs: int, workers: int | None, cluster: str | None) -> None:
    """Refuse what `run_jobs` would, for a caller that has not made its folder yet."""
    if jobs > MAX_JOBS:
        raise ContactControlError(f"a run holds at most {MAX_JOBS:,} trials, got {jobs:,}")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ContactControlError(f"the workers must number 1 to {MAX_WORKERS}, got {workers}")
    if cluster is not None:
        check_cluster(cluster)


def run_jobs(
    work: Work,
    jobs: Mapping[str, Any],
    store: Store,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    console: Console | None = None,
) -> dict[str, Done]:
    """Return the outcome of `work(job)` for each key, in the order of `jobs`.

    `work` and the jobs must pickle, and a job must carry its own seed. A crash becomes
    `Done.error`; a ContactControlError other than a RunError ends the run instead. By default
    every core works. `cluster` is Ray's address, and `console` shows the progress.
    """
    check_run(len(jobs), workers, cluster)
    waiting = {key: job for key, job in jobs.items() if key not in store.done}
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    drawn = console is not None and console.is_terminal
    with Progress(*columns, console=console, disable=not drawn, refresh_per_second=2) as bar:
        total, count = len(jobs), len(jobs) - len(waiting)
        task = bar.add_task("trials", total=total, completed=count)
        if console and count:
            console.print(f"{count} of {total} trials are already in {store.folder}")

        def keep(done: Done) -> None:
            nonlocal count
            store.add(done)
            count += 1
            bar.advance(task)
            if console and done.error:
                console.print(f"{done.key} crashed: {done.error}", markup=False, highlight=False)
            if console and not drawn and 10 * count // total > 10 * (count - 1) // total:
                console.print(f"{count} of {total} trials done")

        if waiting and cluster is not None:
            run_on_cluster(work, waiting, cluster, workers, keep)
        elif waiting:
            run_locally(work, waiting, min(workers or cpu_count(), len(waiting)), keep)
    return {key: store.done[key] for key in jobs}
