"""The folder's pairs.json."""

import json
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any
from typing import Literal

import torch

from .catalogue import Pair
from .device import Device
from .side import Recording
from .side import Times

NAME = "pairs.json"


def trace_name(pair: Pair, side: str) -> str:
    return f"{pair.name}-{side}.json.gz"


class Manifest:
    """Each outcome is written and printed at once, so that an interrupted run keeps what it has recorded."""

    def __init__(self, folder: Path, device: Device, recording: Recording) -> None:
        self.path = folder / NAME
        self.content: dict[str, Any] = {
            "format": "ridgepoint-pairs",
            "schema_version": 1,
            "device": {"vendor": device.vendor, "name": device.name},
            "versions": {
                "python": platform.python_version(),
                "torch": str(torch.__version__),
                "cuda": torch.version.cuda,
                "hip": torch.version.hip,
            },
            "reduced": recording.reduced,
            "shapes": recording.shapes,
            "stacks": recording.stacks,
            "pairs": [],
            "skipped": [],
            "failed": [],
        }

    def add(self, pair: Pair, before: Times, after: Times) -> None:
        entry = {
            "name": pair.name,
            "fix": pair.fix,
            "before": trace_name(pair, "before"),
            "after": trace_name(pair, "after"),
            "work_ratio": pair.work_ratio,
            "note": pair.note,
            "times": {"before": asdict(before), "after": asdict(after)},
            "settings": {"before": asdict(pair.before), "after": asdict(pair.after)},
        }
        self.content["pairs"].append(entry)
        self.write()
        gain = before.unprofiled_ms / after.unprofiled_ms * pair.work_ratio
        change = f"{before.unprofiled_ms:.2f} ms to {after.unprofiled_ms:.2f} ms a step"
        print(f"{pair.name}: {change}, {gain:.2f} times the throughput.", flush=True)

    def leave_out(self, pair: Pair, outcome: Literal["skipped", "failed"], reason: str) -> None:
        self.content[outcome].append({"name": pair.name, "fix": pair.fix, "reason": reason})
        self.write()
        print(f"{pair.name}: {outcome}. {reason}", flush=True)

    def write(self) -> None:
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps(self.content, indent=2) + "\n", encoding="utf-8")
        partial.replace(self.path)
