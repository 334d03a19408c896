"""A window that shows an arm in its scene. It needs only joint positions, so any process can."""

import os
import sys
import threading
import warnings

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import as_vector
from robot_contact_control.errors import RunError
from robot_contact_control.model.arm import Arm
from robot_contact_control.plants.mujoco_visuals import build_visual_model
from robot_contact_control.plants.scene import EMPTY_SCENE, Scene

_CLOSING_TIME = 5.0  # s


class Viewer:
    """MuJoCo's passive viewer. Drawing takes milliseconds: keep it out of the control loop."""

    def __init__(self, arm: Arm, scene: Scene = EMPTY_SCENE) -> None:
        _require_display()
        from mujoco.viewer import launch_passive

        self._model = build_visual_model(arm, scene)
        self._data = mujoco.MjData(self._model)
        before = set(threading.enumerate())
        try:
            self._window = launch_passive(
                self._model, self._data, show_left_ui=False, show_right_ui=False
            )
        except RuntimeError as error:
            raise RunError(f"cannot open the viewer: {error}") from None
        self._threads = set(threading.enumerate()) - before

    @property
    def is_open(self) -> bool:
        """False once the user, or `close`, has closed the window."""
        return self._window.is_running()

    def show(self, q: ArrayLike) -> None:
        """Draw the arm at `q`. A closed window, or a `q` that is not finite, changes nothing."""
        q = as_vector("q", q, self._model.nq, finite=False)
        if self.is_open and np.isfinite(q).all():
            with self._window.lock():
                self._data.qpos[:] = q
                mujoco.mj_forward(self._model, self._data)
            self._window.sync()

    def close(self) -> None:
        """Close the window, and wait for its thread: Python crashes if it exits before that."""
        self._window.close()
        for thread in self._threads:
            thread.join(_CLOSING_TIME)


def _require_display() -> None:
    """Fail here, because MuJoCo ends the whole process if it cannot open its window."""
    if sys.platform != "linux":
        return
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise RunError("the viewer needs a display, but neither DISPLAY nor WAYLAND_DISPLAY is set")
    try:
        import glfw
    except ImportError as error:
        raise RunError(f"the viewer cannot load its window library: {error}") from None
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        window = None
        if glfw.init():
            glfw.window_hint(glfw.VISIBLE, glfw.FALSE)
            window = glfw.create_window(1, 1, "", None, None)
            glfw.default_window_hints()
    if not window:
        cause = complaints[0].message if complaints else "no OpenGL window"
        raise RunError(f"the viewer cannot open the display: {cause}")
    glfw.destroy_window(window)
