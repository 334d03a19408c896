"""The manual matches the code."""

import re
import runpy

import pytest
from manual import DOCS, PAGES, check_page, run_page

from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.nodes.base.schema import EVERY_PARAMETER

BEING_REWRITTEN = """campaign constraints gazebo hybrid impacts learning recording replay
architecture budget lab planning recovery own_laws"""
CURRENT = [page for page in PAGES if page.stem not in BEING_REWRITTEN.split()]


def test_the_parameter_page_is_current():
    generator = runpy.run_path(str(DOCS / "parameter_table.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == (page := generator["page"]())
    assert [p.name for p in EVERY_PARAMETER if f"| `{p.name}`" not in page] == []


@pytest.mark.parametrize("page", CURRENT, ids=lambda page: page.name)
def test_the_code_blocks_work(page):
    check_page(page)
    run_page(page)


def test_the_tuning_page_names_only_parameters_that_exist():
    named = re.findall(r"`(\w+\.[\w.]+)[`:]", (DOCS / "tuning.md").read_text())
    listed = (DOCS / "parameters.md").read_text() + (DOCS / "launch.md").read_text()
    assert len(named) > 30 and [name for name in named if f"| `{name}`" not in listed] == []


def test_every_fault_is_explained():
    page = (DOCS / "safety.md").read_text()
    assert [fault for fault in Fault if fault and f"`{fault.name.lower()}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
