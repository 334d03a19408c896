"""The manual matches the code."""

import argparse
import re
import runpy

import pytest
from manual import DOCS, PAGES, ROOT, blocks, check_page, run_page

from robot_contact_control import Robot, hybrid
from robot_contact_control.cli import up
from robot_contact_control.cli.main import SUBCOMMANDS
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.nodes.base.schema import EVERY_PARAMETER

BEING_REWRITTEN = "learning replay"
CURRENT = [page for page in PAGES if page.stem not in BEING_REWRITTEN.split()]


def test_the_parameter_page_is_current():
    generator = runpy.run_path(str(DOCS / "parameter_table.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == (page := generator["page"]())
    assert [p.name for p in EVERY_PARAMETER if f"| `{p.name}`" not in page] == []


@pytest.mark.parametrize("page", CURRENT, ids=lambda page: page.name)
def test_the_code_blocks_work(page):
    check_page(page)
    run_page(page)


def test_the_pages_name_only_parameters_that_exist():
    names = [parameter.name for parameter in EVERY_PARAMETER]
    groups = "|".join({name.partition(".")[0] for name in names if "." in name})
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = set(re.findall(rf"`((?:{groups})\.[\w.]*\w)[`:=]", text))
    calls = {f"robot.{name}" for name in (*dir(Robot), "state", "on_tick", "link.plant")}
    calls |= {f"hybrid.{name}" for name in dir(hybrid)}
    unknown = [n for n in named - calls if not any(f"{p}.".startswith(f"{n}.") for p in names)]
    files = (".json", ".yaml", ".py", ".xml")
    assert len(named) > 80 and [name for name in unknown if not name.endswith(files)] == []


def test_every_command_and_every_option_of_up_is_listed():
    page = (DOCS / "commands.md").read_text()
    assert [name for name in SUBCOMMANDS if f"`{name}`" not in page] == []
    up.add_arguments(parser := argparse.ArgumentParser(add_help=False))
    options = re.findall(r"--[\w-]+", parser.format_usage())
    assert len(options) > 10 and [option for option in options if f"`{option}" not in page] == []


def test_the_law_that_is_shown_is_the_tested_example():
    shown = blocks(DOCS / "own_laws.md", "python")[0].text
    assert shown[shown.index("@law") :] in (ROOT / "examples" / "pd_law.py").read_text()


def test_every_fault_is_explained():
    page = (DOCS / "faults.md").read_text()
    assert [fault for fault in Fault if fault and f"`{fault.name.lower()}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
