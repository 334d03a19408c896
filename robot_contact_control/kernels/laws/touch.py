"""Force feed-forward that waits for the surface.

Fed forward in free space, a target force would throw the tool at the surface. So it is applied
only as far as a measured force answers it: at once when that rises, and fading when it is gone.
"""

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.linalg import smoothing

_LEAD = 2.0  # the feed-forward is complete once about half the force is there
_NOISE_SHARE = 0.1  # of the target: the most that is ignored as noise
_GUARDED_RATE = 300.0  # 1/s
GUARDED_SHARE = 0.8  # the integrator adds the rest
_RELEASE_RATE = 15.0  # 1/s


@kernel
def feed_forward(state: State, axis: int, wanted: float, applied: float, kept: float) -> float:
    """Return the feed-forward on one axis, from the wanted and the measured force on the world.

    `kept` is the most that a guarded approach keeps of it when the surface is lost.
    """
    if not (state.sensor.present or state.detector.in_contact):
        applied = 0.0
    sign = 1.0 if wanted >= 0.0 else -1.0
    noise = min(state.gains.tuning.admittance_deadband, _NOISE_SHARE * abs(wanted))
    answered = max(0.0, _LEAD * (sign * applied - noise))
    fading = sign * state.laws.touch[axis] * (1.0 - smoothing(_RELEASE_RATE, state.clock.dt))
    if state.approach.active and answered == 0.0:
        fading = min(fading, kept)
    elif state.approach.active:  # a sudden feed-forward would add to the impact's peak
        before = max(0.0, sign * state.laws.touch[axis])
        answered = min(answered, GUARDED_SHARE * abs(wanted))
        answered = before + smoothing(_GUARDED_RATE, state.clock.dt) * (answered - before)
    state.laws.touch[axis] = sign * min(abs(wanted), max(answered, fading))
    return state.laws.touch[axis]
