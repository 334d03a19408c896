import subprocess

import pytest

from robot_contact_control.errors import RunError
from robot_contact_control.kernels.compile import identity
from robot_contact_control.machine_code import cache_directory
from robot_contact_control.realtime import library

# A stand-in for the kernels' source, whose "machine code" is the text of its constant.
ENTRIES = """import sys
from robot_contact_control.kernels.laws.gain import GAIN
open(sys.argv[1], "w").write(GAIN)
"""


@pytest.fixture
def gain(tmp_path, monkeypatch):
    (tmp_path / "kernels/laws").mkdir(parents=True)
    (tmp_path / "kernels/compile").mkdir()
    (tmp_path / "kernels/__init__.py").touch()
    (tmp_path / "kernels/compile/entries.py").write_text(ENTRIES)
    monkeypatch.setattr(identity, "__file__", str(tmp_path / "kernels/compile/identity.py"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "kernels/laws/gain.py"


def test_a_source_edited_while_it_compiles_is_not_cached_under_the_old_key(gain, monkeypatch):
    build, run = library.object_code.__wrapped__, subprocess.run

    def edit_then_run(*arguments, **options):
        gain.write_text("GAIN = 'new'")
        return run(*arguments, **options)

    gain.write_text("GAIN = 'old'")
    monkeypatch.setattr(subprocess, "run", edit_then_run)
    assert [build(), build()] == [b"old", b"new"]
    gain.write_text("GAIN = 'old'")
    monkeypatch.delattr(subprocess, "run")
    assert build() == b"old"


def test_a_failed_compilation_names_the_cause_and_caches_nothing(gain):
    gain.write_text("GAIN = unknown")
    with pytest.raises(RunError, match="'unknown' is not defined"):
        library.object_code.__wrapped__()
    assert [path.suffix for path in cache_directory().iterdir()] == [".lock"]


@pytest.mark.parametrize("name", ["LAYOUT_HASH", "LAYOUT_VERSION"])
def test_code_for_another_layout_is_refused(monkeypatch, name):
    monkeypatch.setattr(library, name, getattr(library, name) + 1)
    with pytest.raises(RunError, match="lay out the block differently"):
        library.Library()
