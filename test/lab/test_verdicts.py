import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control import ContactControlError
from robot_contact_control.lab.jobs import Done
from robot_contact_control.lab.report import Report
from robot_contact_control.lab.results import gather
from robot_contact_control.lab.verdicts import verdicts


def trials(controller, seeds, failure=None, **metrics):
    """A metric is a number, or a function of the seed."""
    return [
        Done(
            f"nominal/{controller}/{seed}",
            {
                "failures": [failure] if failure else [],
                "metrics": {k: v(seed) if callable(v) else v for k, v in metrics.items()},
            },
        )
        for seed in (range(seeds) if isinstance(seeds, int) else seeds)
    ]


def verdict(hypothesis, outcomes):
    (found,) = (v for v in verdicts(gather(outcomes)) if v.hypothesis == hypothesis)
    return found.verdict


@pytest.mark.parametrize(
    ("stiff", "compliant", "expected"),
    [
        (trials("i", 20, "hit", peak_force=90), trials("ii", 20), "supported"),
        (trials("i", 20, "lost", slips=1), trials("ii", 20), "supported"),
        (trials("i", 20, "hit", peak_force=90), trials("ii", 10), "inconclusive"),
        (trials("i", 20, "hit", peak_force=90), trials("ii", 20, "lost"), "refuted"),
        (trials("i", 20, "no plan", peak_force=1), trials("ii", 20), "refuted"),
        (trials("i", 20, slips=1), trials("ii", 20), "refuted"),
    ],
)
def test_h1_needs_both_halves_and_the_stated_causes(stiff, compliant, expected):
    assert verdict("H1", stiff + compliant) == expected


@pytest.mark.parametrize(
    ("count", "fixed", "adaptive", "expected"),
    [
        (20, 3, 1, "supported"),
        (20, 1, 1, "refuted"),
        (20, 1, lambda seed: seed % 2, "inconclusive"),
        (20, 0, 0, "inconclusive"),
        (6, 3, 0, "inconclusive"),
    ],
)
def test_h2(count, fixed, adaptive, expected):
    outcomes = trials("ii", count, slips=fixed) + trials("iii", count, slips=adaptive)
    assert verdict("H2", outcomes) == expected


@pytest.mark.parametrize(("share", "expected"), [(0.75, "supported"), (0.85, "refuted")])
def test_h3_pairs_by_seed(share, expected):
    plain = trials("iii", 40, placement_error=lambda seed: 1e-3 * (1 + seed))
    learned = trials(
        "iv", range(39, 19, -1), placement_error=lambda seed: share * 1e-3 * (1 + seed)
    )
    assert verdict("H3", plain + learned) == expected


def test_h4_falls_to_one_trial_and_needs_many_to_stand():
    safe = trials("iv", 80, peak_force=19)
    assert verdict("H4", safe) == "supported"
    assert verdict("H4", safe[:20]) == "inconclusive"
    assert verdict("H4", [*safe, Done("nominal/iv/80", None, "died")]) == "inconclusive"
    assert verdict("H4", safe + trials("iv", [80], peak_force=20.1)) == "refuted"


def test_a_crash_counts_as_a_failure_and_causes_are_grouped():
    outcomes = trials("iii", 5, duration=8) + [Done("nominal/iii/5", None, "died")]
    outcomes += trials("iii", [7], "off by 6.1 mm") + trials("iii", [6], "off by 12 mm")
    cell = gather(outcomes)["nominal", "iii"]
    assert cell.estimates()["success"].value == 5 / 8
    assert [(count, row.seed) for count, row in cell.causes()] == [(2, 6), (1, 5)]
    with pytest.raises(ContactControlError, match="not one of the lab's"):
        gather([Done("episode-3", {})])


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(["=1+1", "<b>", "|", "\n", "\\", "[a](b)", "é", '"', ","]), min_size=1)
)
def test_a_users_text_stays_text(tmp_path_factory, pieces):
    text = "".join(pieces)
    report = Report(gather(trials("iii", 1, text, peak_force=3.0)), {"scenario": text})
    files = report.write(tmp_path_factory.mktemp("report"))
    page = files["report"].read_text(encoding="utf-8").replace("\\\\", "").replace("\\|", "")
    assert "<" not in page.replace("\\<", "") and "](" not in page
    for table in (part for part in page.split("\n\n") if part.startswith("|")):
        assert len({line.count("|") for line in table.splitlines()}) == 1
    with files["trials"].open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["failures"].removeprefix("'") == text and not row["failures"].startswith("=")
    assert row["peak_force"] == "3.0"
