"""Times and profiles one side of a pair."""

import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.profiler import ProfilerActivity
from torch.profiler import profile
from torch.profiler import schedule

from .device import Device
from .isolation import Failure
from .settings import ConvNet
from .settings import Decode
from .settings import Settings
from .trace_file import count_kernels
from .trace_file import write_anonymous
from .workloads import convnet
from .workloads import decode
from .workloads import transformer
from .workloads.step import Step

WARM_UP_STEPS = 3
ROUNDS = 5
ROUND_SECONDS = 0.2


@dataclass(frozen=True)
class Recording:
    steps: int
    shapes: bool
    stacks: bool
    reduced: bool


@dataclass(frozen=True)
class Times:
    """Of one step."""

    unprofiled_ms: float
    profiled_ms: float


def build(settings: Settings, device: Device) -> Step:
    torch.manual_seed(0)
    if isinstance(settings, ConvNet):
        return convnet.build(settings, device)
    if isinstance(settings, Decode):
        return decode.build(settings, device)
    return transformer.build(settings, device)


def record_side(settings: Settings, device: Device, recording: Recording, path: Path) -> Times:
    device.select()
    step = build(settings, device)
    # Loader workers deliver together, so only whole rounds of them give the steady rate.
    period = max(settings.workers, 1) if isinstance(settings, ConvNet) else 1
    mean_ms(step, device, WARM_UP_STEPS * period)
    # The timing comes first, while no profiler has touched the process.
    unprofiled_ms = median_ms(step, device, period, 0 if recording.reduced else ROUND_SECONDS)
    return Times(unprofiled_ms, trace(step, device, period, recording, path))


def mean_ms(step: Step, device: Device, steps: int) -> float:
    """Synchronises only at the ends. Doing so in every step would undo the fixes that let the host run ahead."""
    device.synchronise()
    started = time.perf_counter()
    for _ in range(steps):
        step()
    device.synchronise()
    return (time.perf_counter() - started) * 1000 / steps


def median_ms(step: Step, device: Device, period: int, round_seconds: float) -> float:
    wanted = max(2, round_seconds * 1000 / mean_ms(step, device, 2 * period))
    steps = math.ceil(wanted / period) * period
    return statistics.median(mean_ms(step, device, steps) for _ in range(ROUNDS))


def trace(step: Step, device: Device, period: int, recording: Recording, path: Path) -> float:
    """Writes the trace, and returns the mean time of its steps."""
    # Long enough to use up the batches that the workers load while the profiler starts.
    warm_up = WARM_UP_STEPS * period
    # The analysis leaves the first step out, and whole rounds must remain.
    active = recording.steps if period == 1 else 1 + period * max(2, math.ceil(recording.steps / period))
    with profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA] if device.on_gpu else [ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=warm_up, active=active, repeat=1),
        record_shapes=recording.shapes,
        with_stack=recording.stacks,
    ) as profiler:
        for _ in range(warm_up):
            step()
            # Otherwise the trace would open with kernels whose launches it does not hold.
            device.synchronise()
            profiler.step()
        started = time.perf_counter()
        step()
        # A call after the last step would end the recording, and its processing would be timed too.
        for _ in range(active - 1):
            profiler.step()
            step()
        device.synchronise()
        elapsed = time.perf_counter() - started

    raw = Path("trace.json")
    profiler.export_chrome_trace(str(raw))
    text = raw.read_bytes()
    if device.on_gpu and count_kernels(text) < active:
        raise Failure("The profiler recorded fewer kernels than steps. It may not support this GPU or its graphs.")
    write_anonymous(text, path)
    return elapsed * 1000 / active
