"""Runs each skill once on the live nodes, with `contact-control run`.

test/isolated python benchmarks/live_skills.py [SCENARIO ...]
"""

import contextlib
import io
import json
import sys
import tempfile
from dataclasses import replace

from robot_contact_control import Robot
from robot_contact_control.cli.live_run import simulation_for
from robot_contact_control.cli.main import main as contact_control
from robot_contact_control.nodes.launcher import Session
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.skills.compliant.demonstration import Demonstration

PATIENCE = {"limits.lease": 5, "limits.node_timeout": 10}  # for a busy computer
RUNS = {
    "hand-guide": ["teach duration=5 file={folder}/led.mcap"],
    "teach": ["repeat demonstration={folder}/pressed.mcap"],
    "dome": [
        "touch direction=0,0,-1 distance=0.02",
        "press_along path=[[0.5,0,0.295],[0.5,0.02,0.295]] force=10 doubt=0.005",
        "follow_surface direction=0,1,0 distance=0.05",
    ],
    "door": ["open_mechanism direction=-0.94,0.34,0 distance=0.1"],
    "screw": ["screw turns=0.5 max_torque=3"],
    "peg-in-hole": ["insert direction=0,0,-1 depth=0.015"],
}


def run(words, namespace):
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        code = contact_control(["run", *words.split(), "--namespace", namespace, "--json"])
    answer = json.loads(out.getvalue())
    shown = {k: v for k, v in answer.get("result", answer).items() if len(str(v)) < 300}
    print(words.split()[0], "failed" if code else "done", shown, flush=True)
    return code


def teach_a_press(file):
    """The live simulator has no hand that holds a link, so this one is taught in lockstep."""
    with Robot.simulate(scene="teach") as robot:
        start = robot.state

        def hand(state):
            t = state.time - start.time
            down, along, up = (min(max((t - a) / 1.2, 0), 1) for a in (0.5, 2.0, 3.5))
            aim = start.position + [0, 0.05 * along, 0.034 * (up - down)]
            robot.link.plant.push_link(5, [0, 0.15, 0], 1000 * (aim - state.position))

        robot.on_tick.append(hand)
        robot.run("teach", duration=5.5, file=file)


def main(folder):
    failures = 0
    for name in sys.argv[1:] or RUNS:
        trial = Trial.prepare(load_scenario(name).overridden(PATIENCE))
        simulation = simulation_for(trial)
        if name == "hand-guide":  # a steady hand on the tool
            simulation = replace(simulation, push=(0, 8, 0), push_after=3.0)
        if name == "teach":
            teach_a_press(f"{folder}/pressed.mcap")
        with Session(trial.configuration, simulation, isolated=True) as session:
            session.wait_until_ready()
            failures += sum(run(x.format(folder=folder), session.namespace) for x in RUNS[name])
        if name == "hand-guide":
            with Robot.simulate() as robot:
                q = Demonstration.read(robot, f"{folder}/led.mcap").q
            print(f"the hand has turned a joint by {abs(q[-1] - q[0]).max():.3f} rad")
    return bool(failures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(scratch))
