"""Records pairs in turn, within a time budget."""

import time
from functools import partial
from pathlib import Path

from .catalogue import Pair
from .device import Device
from .isolation import Failure
from .isolation import run_isolated
from .manifest import Manifest
from .manifest import trace_name
from .side import Recording
from .side import Times
from .side import record_side

# A pair that hangs must leave time for the others, so it gets half of what is left, but no less than this.
PAIR_SECONDS = 150
BUDGET_SPENT = "The time budget was spent."


def record_pairs(pairs: list[Pair], device: Device, recording: Recording, folder: Path, deadline: float) -> Manifest:
    """`deadline` is on the clock of `time.monotonic`."""
    manifest = Manifest(folder, device, recording)
    for pair in pairs:
        now = time.monotonic()
        if pair.obstacle or now >= deadline:
            manifest.leave_out(pair, "skipped", pair.obstacle or BUDGET_SPENT)
            continue
        limit = min(deadline, now + max((deadline - now) / 2, PAIR_SECONDS))
        try:
            manifest.add(pair, *record_sides(pair, device, recording, folder, limit))
        except Failure as failure:
            if time.monotonic() >= deadline:
                manifest.leave_out(pair, "skipped", BUDGET_SPENT)
            else:
                manifest.leave_out(pair, "failed", str(failure))
    return manifest


def record_sides(pair: Pair, device: Device, recording: Recording, folder: Path, deadline: float) -> list[Times]:
    sides = {"before": pair.before, "after": pair.after}
    times = []
    for side, settings in sides.items():
        work = partial(record_side, settings, device, recording, folder / trace_name(pair, side))
        try:
            times.append(run_isolated(work, max(deadline - time.monotonic(), 0), device.on_gpu))
        except Failure as failure:
            for written in sides:
                (folder / trace_name(pair, written)).unlink(missing_ok=True)
            raise Failure(f"It did not run {side} the change. {failure}") from None
    return times
