"""The task frame, and the axes in it along which the present law expects force."""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.codes import Mode
from robot_contact_control.kernels.intrinsics import kernel
from robot_contact_control.kernels.linalg import copy_matrix, matrix_product, set_identity
from robot_contact_control.kernels.state import State


@kernel
def task_rotation(state: State, out: Array) -> None:
    """Write the task frame's rotation in the base frame. Only hybrid control has its own."""
    structure = state.gains.structure
    if structure.mode != Mode.HYBRID:
        set_identity(out, 3)
    elif structure.task_on_tool:
        matrix_product(state.terms.rotation, structure.task_rotation, out, 3)
    else:
        copy_matrix(structure.task_rotation, out, 3, 3)


@kernel
def expects_force(state: State, axis: int) -> bool:
    """Tell whether the law commands or follows a force along an axis of the task frame."""
    structure = state.gains.structure
    if structure.mode == Mode.HYBRID:
        return bool(structure.hybrid_force_axes[axis])
    if structure.mode == Mode.ADMITTANCE:
        return bool(structure.admittance_selected_axes[axis])
    return structure.mode == Mode.IMPEDANCE and state.goal.wrench[axis] != 0.0
