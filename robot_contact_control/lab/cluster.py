"""Runs jobs on a Ray cluster that is already up. Every node needs this same installation."""

import logging
import os
import socket
from collections.abc import Callable, Mapping
from itertools import islice
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.lab.fingerprint import software
from robot_contact_control.lab.jobs import Done, Work, attempt, died

MOST_IN_FLIGHT = 1000
_CONNECT_TIMEOUT = 5.0  # s; Ray itself keeps trying for minutes


def check_cluster(address: str) -> None:
    """Refuse an address at which nothing listens, or an installation without Ray."""
    _ray()
    if address == "auto":
        return
    try:
        parts = urlsplit(address if address.startswith("ray://") else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise ContactControlError(
            f"a cluster's address is HOST:PORT, ray://HOST:PORT or auto, got {address!r:.80}"
        )
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        raise ContactControlError(f"no Ray cluster answers at {address}: {error}") from None


def run_on_cluster(
    work: Work,
    jobs: Mapping[str, Any],
    address: str,
    workers: int | None,
    keep: Callable[[Done], None],
) -> None:
    """Hand each outcome to `keep` as it comes. At most `workers` jobs run at a time."""
    ray = _ray()
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ImportError) as error:
        raise ContactControlError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        if not ray.cluster_resources().get("CPU"):
            logging.getLogger(__name__).warning("the cluster has no CPUs yet; waiting for some")
        remote = ray.remote(num_cpus=1, max_retries=1)(_checked_attempt)
        waiting = iter(jobs.items())
        running: dict[Any, str] = {}
        while True:
            for key, job in islice(waiting, (workers or MOST_IN_FLIGHT) - len(running)):
                running[remote.remote(software(), work, key, job)] = key
            if not running:
                return
            (ready,), _ = ray.wait(list(running))
            keep(_outcome(ray, ready, running.pop(ready)))
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise RunError(f"the cluster failed; the results so far are saved: {error}") from None
    finally:
        ray.shutdown()


def _outcome(ray: ModuleType, reference: Any, key: str) -> Done:
    try:
        return ray.get(reference)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
        return died(key)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ContactControlError):
            raise ContactControlError(f"on the cluster: {error.cause}") from None
        raise


def _checked_attempt(wanted: str, work: Work, key: str, job: Any) -> Done:
    if software() != wanted:
        raise ContactControlError(
            f"{socket.gethostname()} has {software()}, and the run was started with {wanted}; "
            "install the same on every node"
        )
    return attempt(work, key, job)


def _ray() -> ModuleType:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise ContactControlError(
            "a cluster needs Ray: pip install '.[cluster]' in the project's folder"
        ) from None
    return ray
