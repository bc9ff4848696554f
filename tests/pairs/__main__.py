"""Records before-and-after pairs of PyTorch profiler traces, with one change in each pair."""

import argparse
import math
import os
import re
import sys
import time
from functools import partial
from pathlib import Path

import torch

from .catalogue import catalogue
from .device import Device
from .device import probe
from .isolation import Failure
from .isolation import run_isolated
from .manifest import NAME
from .recorder import record_pairs
from .side import Recording

# Without these, older ROCm builds ignore the TF32 switch and run channels-last tensors as channels-first.
ROCM_SWITCHES = ("HIPBLASLT_ALLOW_TF32", "PYTORCH_MIOPEN_SUGGEST_NHWC", "PYTORCH_MIOPEN_SUGGEST_NHWC_BATCHNORM")


def parse_call() -> argparse.Namespace:
    names = sorted({name for pair in catalogue(Device(), reduced=False) for name in (pair.name, pair.fix)})
    parser = argparse.ArgumentParser(prog="scripts/record-pairs", description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=Path("ridgepoint-pairs"), metavar="FOLDER", help="default: %(default)s")
    add("--only", nargs="+", choices=names, metavar="NAME", help="record only these pairs or fixes: %(choices)s")
    add("--budget", type=float, default=570, metavar="SECONDS", help="time for the whole run (default %(default)s)")
    add("--steps", type=int, default=6, metavar="N", help="profiler steps in each trace (default %(default)s)")
    add("--no-shapes", action="store_true", help="do not record shapes")
    add("--stacks", action="store_true", help="record Python stacks, which can hold your paths")
    add("--device", default="cuda", help="cuda or cuda:N, on ROCm too; or cpu, which implies --reduced")
    add("--reduced", action="store_true", help="use tiny models, to test the recorder")
    options = parser.parse_args()
    if not re.fullmatch(r"cpu|cuda(:\d+)?", options.device):
        parser.error("--device must be cuda, cuda:N or cpu")
    if options.steps < 3:
        parser.error("--steps must be at least 3, or the spread of the steady steps is unknown")
    if not 0 < options.budget < math.inf:
        parser.error("--budget must be a number of seconds above zero")
    if (options.output / NAME).exists():
        parser.error(f"{options.output} already holds a recording; choose another --output")
    return options


def main() -> int:
    options = parse_call()
    deadline = time.monotonic() + options.budget
    on_gpu = options.device != "cpu"
    if torch.version.hip:
        os.environ.update(dict.fromkeys(ROCM_SWITCHES, "1"))
    folder = options.output.resolve()
    try:
        device = run_isolated(partial(probe, options.device), options.budget, on_gpu)
        folder.mkdir(parents=True, exist_ok=True)
    except (Failure, OSError) as error:
        print(f"error: the recording could not start. {error}", file=sys.stderr)
        return 1

    recording = Recording(options.steps, not options.no_shapes, options.stacks, options.reduced or not on_gpu)
    pairs = catalogue(device, recording.reduced)
    if options.only:
        pairs = [pair for pair in pairs if pair.name in options.only or pair.fix in options.only]
    print(f"Recording on {device.name}.", flush=True)
    content = record_pairs(pairs, device, recording, folder, deadline).content
    recorded, skipped, failed = (len(content[key]) for key in ("pairs", "skipped", "failed"))
    print(f"Wrote {options.output / NAME}: {recorded} recorded, {skipped} skipped, {failed} failed.")
    if recording.reduced:
        print("A run on the CPU or at reduced sizes tests the recorder. It is not evidence about any fix.")
    return 0 if recorded and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
