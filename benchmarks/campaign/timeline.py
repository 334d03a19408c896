"""A run as a few lines of text."""

import numpy as np

_ROWS = 25


def timeline(loop):
    """Return a line for each event, each change of claim, the peak force, and some times."""
    history, period = loop.history(), loop.plant.period
    tool = history.points[:, -1]
    speed = np.linalg.norm(np.diff(tool, axis=0, prepend=tool[:1]), axis=1) / period
    lines = [(time - period / 2, f"{time:7.3f}  > {event}") for time, event in loop.events]
    every, peak, last = max(len(tool) // _ROWS, 1), np.argmax(history.force), None
    for cycle, out in enumerate(loop.outputs):
        if out is None:
            continue
        claim = out.fault or out.phase, history.stopped[cycle]
        alarming = history.latched[cycle] or history.latched[cycle - 1]
        if (claim != last and alarming) or cycle % every == 0 or cycle in (peak, len(tool) - 1):
            moved = 1e3 * (tool[cycle] - tool[0])
            text = (
                f"{cycle * period:7.3f}  {out.mode:15} {claim[0]:17} {'STOP' * int(claim[1]):4} "
                f"{history.force[cycle]:7.1f} {np.linalg.norm(out.external_wrench[:3]):8.1f} "
                f"{np.linalg.norm(moved):7.1f} {moved[2]:7.1f} {speed[cycle]:6.3f}"
            )
            lines.append((cycle * period, text))
        last = claim
    head = f"{'s':>7}  {'mode':15} {'phase or fault':22}  true N reported      mm    z mm    m/s"
    return "\n".join([head, *(text for _, text in sorted(lines, key=lambda line: line[0]))])
