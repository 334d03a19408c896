"""A Ray cluster of two one-core nodes that keeps to loopback."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from robot_contact_control.machine_code import cache_directory

# Ray reads these when it is imported. The first makes every node take a loopback address.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
NODE = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 80_000_000}


@pytest.fixture(scope="session")
def address():
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, the head asks cloud metadata servers where it runs, statistics or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("XDG_CACHE_HOME", str(cache_directory().parent))
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        patch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        cluster = Cluster()
        try:
            cluster.add_node(**NODE, node_ip_address="127.0.0.1", include_dashboard=False)
            cluster.add_node(**NODE, node_ip_address="127.0.0.1")
            assert cluster.address.startswith("127.0.0.1:")
            yield cluster.address
        finally:
            cluster.shutdown()
