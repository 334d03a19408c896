"""Draws a strike on a pad that is 8 mm nearer than it was said to be.

PYTHONPATH=benchmarks python docs/plots/strike.py
"""

import runpy

from style import IMAGES, figure, save

strike_trial = runpy.run_path(str(IMAGES.parents[1] / "benchmarks/strike.py"))["strike_trial"]
drawing, (force, torque) = figure(1, 2)
for label, clock in (("on detection", False), ("by the clock", True)):
    trial = strike_trial("arm7", "sensor", 1, clock=clock, stiffness=5e3, offset=-0.008)
    force.plot(trial.time - trial.began, trial.force)
    torque.plot(trial.time - trial.began, trial.feedback, label=label)
force.set(xlabel="s", ylabel="force, N", xlim=(0.45, 0.9))
torque.set(xlabel="s", ylabel="torque error, Nm", xlim=(0.45, 0.9))
torque.legend()
save(drawing, "strike")
