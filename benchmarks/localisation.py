"""Which link was pushed, where, and how well the confidence holds: three arms, uncalibrated."""

import argparse
from typing import NamedTuple

import numpy as np
from locating.pushes import ARMS, contact_of, degrees_between, hit, pushed
from locating.surface import APART

from robot_contact_control.plants.imperfections import KINDS

SOURCES = ("link", "motor")
CONFIDENCES = (0.0, 0.5, 0.7, 0.85, 0.95, 1.0 + 1e-9)


class Score(NamedTuple):
    """Of one event, or of many as arrays."""

    joint: int
    margin: float  # deviations by which the joints can tell the push apart
    felt: bool
    right: bool
    confidence: float
    distance: float  # m between the points; infinite without one
    angle: float  # degrees between the normal and the force


def scores_of(push, settings, records):
    """Score the start and the end. A push that is not felt counts as wrong."""
    if (contact := contact_of(settings, records, push)) is None:
        return [Score(push.joint, push.margin, False, False, 0.0, np.inf, 180.0)] * 2
    return [
        Score(
            *(push.joint, push.margin, True, event.joint == push.joint, event.confidence),
            np.linalg.norm(event.point - push.point) if event.point else np.inf,
            degrees_between(event.normal, push.force),
        )
        for event in contact
    ]


def together(scores):
    return Score(*map(np.array, zip(*scores, strict=True)))


def share(right):
    return f"{right.mean():.0%} of {len(right)}" if len(right) else "none"


def print_accuracy(label, scores):
    start, end = map(together, zip(*scores, strict=True))
    groups = (end.margin >= APART, end.margin >= 1.0, end.felt, slice(None))
    cells = [share(end.right[group]) for group in groups] + [share(start.right[start.felt])]
    cells += [f"{100 * np.median(end.distance[end.felt]):.1f} cm"]
    print("|", label, "|", " | ".join(cells), f"| {np.median(end.angle[end.felt]):.0f}° |")


def print_reliability(columns):
    """`columns` has a list of scores under each heading."""
    print("\n| Confidence |", " | ".join(f"{name}: stated | right" for name in columns), "|")
    print("|---" * (1 + 2 * len(columns)) + "|")
    for band in range(1, len(CONFIDENCES)):
        cells = [f"{CONFIDENCES[band - 1]:.2f} to {CONFIDENCES[band]:.2f}"]
        for score in map(together, columns.values()):
            chosen = score.felt & (np.digitize(score.confidence, CONFIDENCES) == band)
            stated = f"{score.confidence[chosen].mean():.0%}" if chosen.any() else ""
            cells += [stated, share(score.right[chosen])]
        print("|", " | ".join(cells), "|")


def print_tables(pushes, hits):
    """Each has the scores of a start and an end, by seed."""
    print("| | Told apart | By 1 deviation | Felt | All | Felt, at the start | Point | Normal |")
    print("|---" * 8 + "|")
    for label in (*ARMS, *SOURCES):
        if chosen := [scores for seed, scores in pushes.items() if label in case(seed)]:
            print_accuracy(label, chosen)
    print_accuracy("all pushes", pushes.values())
    print_accuracy("all hits", hits.values())
    pairs = {"Pushes": pushes.values(), "Hits": hits.values()}
    columns = {name: [end for _, end in scores] for name, scores in pairs.items()}
    print_reliability(columns | {"Starts": [s for scores in pairs.values() for s, _ in scores]})


def case(seed):
    """The arm, the seed and the source. Every 24 seeds give each pair each kind of motion."""
    return ARMS[seed % 3], seed, SOURCES[seed // 12 % 2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=80_000)
    parser.add_argument("--pushes", type=int, default=720, help="and a third as many hits")
    parser.add_argument("--plant", choices=KINDS, default="realistic")
    options = parser.parse_args()
    seeds, plant = range(options.first_seed, options.first_seed + options.pushes), options.plant
    print_tables(
        {seed: scores_of(*pushed(*case(seed), plant)) for seed in seeds},
        {seed: scores_of(*hit(*case(seed), plant)) for seed in seeds[: len(seeds) // 3 or 1]},
    )


if __name__ == "__main__":
    main()
