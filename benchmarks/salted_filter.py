"""The salted Kalman filter against a plain one with the same reset, on the exact rigid bounce."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from rig import parse_seeds

from robot_contact_control.contact.rigid import point_mass, simulate_rigid
from robot_contact_control.kernels.estimators.salted import coast, correct, rebound, time_to_impact

BEFORE, AFTER = 50, 30  # samples around the nominal impact
PERIOD = 0.001


@dataclass(frozen=True)
class Case:
    """Doubts and noises are standard deviations, and the filters are told them."""

    speed: float = 0.1
    acceleration: float = -1.0
    restitution: float = 0.5
    restitution_doubt: float = 0.1
    surface_doubt: float = 5e-4
    gap_noise: float = 1e-5
    speed_noise: float = 1.5e-3
    acceleration_noise: float = 1e-5  # m²/s³


CASES = {
    "encoders and a speed signal": Case(),
    "encoders alone": Case(speed_noise=1e3),
    "a range sensor, 0.2 mm of noise": Case(gap_noise=2e-4, speed_noise=1e3),
    "the same, surface known exactly": Case(gap_noise=2e-4, speed_noise=1e3, surface_doubt=0.0),
}


def plain_rebound(state, _acceleration, restitution, *_doubts):
    """The same reset of the mean, with the covariance through the reset's own Jacobian."""
    state.speed *= -restitution
    state.covariance *= -restitution
    state.speed_variance *= restitution**2


def true_bounce(case, random):
    """Gap to the nominal surface, and speed, at each sample."""
    surface = random.normal(0, case.surface_doubt)
    restitution = np.clip(random.normal(case.restitution, case.restitution_doubt), 0.05, 1)
    flight = BEFORE * PERIOD
    height = case.speed * flight + 0.5 * case.acceleration * flight**2 - surface
    speed = -case.speed - case.acceleration * flight
    times = PERIOD * np.arange(BEFORE + AFTER)
    mass = point_mass(1.0, case.acceleration)
    motion = simulate_rigid(mass, [height], [speed], times[-1], restitution, max_step=0.1)
    return np.array([np.concatenate(motion.at(t)) for t in times]) + [surface, 0]


def track(case, measured, reset):
    """Filter one bounce, with `reset` at the impact that the filter predicts."""
    noises = case.gap_noise**2, case.speed_noise**2
    state = SimpleNamespace(gap=measured[0, 0], speed=0.0, covariance=0.0)
    state.gap_variance, state.speed_variance = noises[0], case.speed**2
    a, estimates = case.acceleration, [(state.gap, state.speed)]
    for gap, speed in measured[1:].tolist():
        flight = min(time_to_impact(state, a), PERIOD)
        coast(state, flight, a, case.acceleration_noise)
        if flight < PERIOD:
            reset(state, a, case.restitution, case.surface_doubt, case.restitution_doubt)
            coast(state, PERIOD - flight, a, case.acceleration_noise)
        correct(state, gap, speed, *noises)
        estimates.append((state.gap, state.speed))
    return np.array(estimates)


def peak_errors(case, seeds):
    """For the plain and the salted filter, as rows: peak mean |error| of gap and of speed."""
    errors = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        truth = true_bounce(case, random)
        measured = truth + random.normal(0, [case.gap_noise, case.speed_noise], truth.shape)
        errors.append([track(case, measured, reset) - truth for reset in (plain_rebound, rebound)])
    return np.abs(errors).mean(axis=0)[:, BEFORE - 20 :].max(axis=1)


def main():
    seeds = parse_seeds(__doc__, "bounces", 300)
    cases = {**CASES, "the first, with 1000 times the process noise": Case(acceleration_noise=1e-2)}
    print("peak over time of the mean absolute error, plain -> salted")
    for name, case in cases.items():
        plain, salted = peak_errors(case, seeds)
        cut = 1 - salted / plain
        print(
            f"  {name}: gap {1e6 * plain[0]:.0f} -> {1e6 * salted[0]:.0f} µm ({cut[0]:.0%} less), "
            f"speed {1e3 * plain[1]:.1f} -> {1e3 * salted[1]:.1f} mm/s ({cut[1]:.0%} less)"
        )


if __name__ == "__main__":
    main()
