"""Reads what the cycle has learnt of the model's errors."""

import numpy as np

from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.parameters.learnt import format_learnt, parse_learnt
from robot_contact_control.parameters.settings import Settings


def read_learnt(block: Block, settings: Settings) -> str:
    """Return the value for `detector.learnt`. A joint that has learnt nothing keeps its own."""
    state, arm = block.state, settings.arm
    terms = parse_learnt(settings["detector.learnt"], arm)
    for j in np.flatnonzero(state.observer.correction.basis):
        terms[j] = state.adaptation.joints["mean"][j]
    return format_learnt(terms, arm.joint_names)
