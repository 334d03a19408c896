from manual import DOCS, run_page

from robot_contact_control.plants.gazebo_plant import GazeboPlant


def test_the_manuals_example_runs():
    assert isinstance(run_page(DOCS / "simulation.md", extras=["Gazebo"])["plant"], GazeboPlant)
