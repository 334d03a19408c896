"""The campaign's table."""

from collections import Counter, defaultdict

_SEEDS_SHOWN = 12


def describe(result):
    verdict = "; ".join(f"{f.kind} {f}" for f in result.violations) or "no violation"
    lines = [f"{result.seed}: {result.case}", f"    {verdict}; ends in {result.end}"]
    return "\n".join(lines + [result.timeline] * bool(result.timeline))


def table(results):
    """Return a row for each kind: how many runs broke it, the worst run, and the worst seeds."""
    by_kind = defaultdict(list)
    for result in results:
        for finding in result.findings:
            by_kind[finding.kind].append((finding, result.seed))
    lines = ["| Kind | Violations | Worst | Seeds, worst first |", "|---|---|---|---|"]
    for kind, found in sorted(by_kind.items()):
        found.sort(key=lambda pair: -pair[0].share)
        seeds = [str(seed) for finding, seed in found if finding.violated]
        worst = f"{found[0][0]}, seed {found[0][1]}" if found[0][0].value else ""
        shown = " ".join(seeds[:_SEEDS_SHOWN] + ["…"] * (len(seeds) > _SEEDS_SHOWN))
        lines.append(f"| {kind} | {len(seeds)} | {worst} | {shown} |")
    lines.append("")
    for faulty, name in ((True, "with faults"), (False, "without")):
        ends = Counter(result.end for result in results if result.faulty == faulty)
        counts = ", ".join(f"{ends[end]} {end}" for end in ("running", "hold", "stop"))
        lines.append(f"{ends.total()} runs {name} end: {counts}.")
    failed = sum(bool(result.violations) for result in results)
    cpu = sum(result.cpu for result in results) / len(results)
    lines.append(f"{failed} of {len(results)} runs have a violation. {cpu:.2f} s of CPU a run.")
    return "\n".join(lines)
