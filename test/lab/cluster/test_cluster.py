import socket

import pytest
from lab.lab_jobs import draw

from robot_contact_control import ContactControlError
from robot_contact_control.cli.main import main
from robot_contact_control.lab import cluster
from robot_contact_control.lab.runner import run_jobs
from robot_contact_control.lab.store import Store


def test_the_lab_gives_the_same_results_on_two_ray_workers_as_through_joblib(tmp_path, address):
    words = ["lab", "--controllers", "iii", "--trials", "3"]
    assert main([*words, "--cluster", address, "--out", str(tmp_path / "ray")]) == 0
    assert main([*words, "--workers", "1", "--out", str(tmp_path / "joblib")]) == 0
    for name in ("trials.csv", "summary.csv"):
        assert (tmp_path / "ray" / name).read_text() == (tmp_path / "joblib" / name).read_text()
    assert "nominal,iii,success,1.0," in (tmp_path / "ray" / "summary.csv").read_text()


def test_crashes_are_recorded_as_they_are_on_one_machine(tmp_path, address):
    def outcomes(name, where):
        with Store(tmp_path / name, {}) as store:
            results = run_jobs(draw, {str(j): j for j in (0, "raise", "die", 1)}, store, **where)
        return [(done.key, done.value, done.error) for done in results.values()]

    there = outcomes("ray", {"cluster": address})
    assert there == outcomes("joblib", {"workers": 2})
    assert [error is None for _, _, error in there] == [True, False, False, True]


def test_a_node_with_other_software_is_refused(tmp_path, address, monkeypatch):
    monkeypatch.setattr(cluster, "software", lambda: "an older source")
    with Store(tmp_path, {}) as store, pytest.raises(ContactControlError, match="install the same"):
        run_jobs(draw, {"0": 0}, store, cluster=address)
    assert not store.done


def test_an_address_without_a_cluster_is_refused():
    for malformed in ("local", "", "127.0.0.1", "127.0.0.1:port"):
        with pytest.raises(ContactControlError, match="HOST:PORT"):
            cluster.check_cluster(malformed)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ContactControlError, match="no Ray cluster answers"):
            cluster.check_cluster(f"127.0.0.1:{silent.getsockname()[1]}")
