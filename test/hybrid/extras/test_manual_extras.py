from manual import DOCS, run_page


def test_the_manuals_examples_run():
    names = run_page(DOCS / "hybrid.md", extras=["collocate", "identify"])
    assert len(names["learnt"].transitions) == 1 and names["policy"].compiled
    assert names["estimate"].converged
