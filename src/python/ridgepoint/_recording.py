"""Records a PyTorch program with the settings that the analysis needs. Only this needs PyTorch."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ridgepoint._analysis import Report, analyze
from ridgepoint._command import AnalysisError


class Recording:
    """What `profile` gives. The trace is at `path` once the last recorded step or the block has ended."""

    def __init__(self, path: Path, end_step: Callable[[], None]) -> None:
        self.path = path
        self._end_step = end_step
        self._is_written = False

    def step(self) -> None:
        """Marks the end of a step."""
        self._end_step()

    def report(self) -> Report:
        """Analyses the trace. For any option, call `analyze` with `path`."""
        if not self._is_written:
            raise AnalysisError("Nothing is recorded yet. Leave the `with` block, and run more steps than `skip`.")
        return analyze(self.path)


@contextmanager
def profile(
    path: str | os.PathLike[str] | None = None,
    *,
    skip: int = 0,
    steps: int = 5,
    with_stack: bool = True,
    profile_memory: bool = False,
) -> Iterator[Recording]:
    """Records the host and the GPU, with shapes, into a gzipped or plain JSON trace.

    It passes over `skip` steps and records the next `steps`. A block that never calls `step` is one step. The default
    `path` is a new file in the working folder, so each rank gets its own.
    """
    if skip < 0 or steps < 1:
        raise ValueError("`skip` must be 0 or more, and `steps` 1 or more.")
    try:
        from torch import profiler
    except ImportError as error:
        raise ImportError("ridgepoint.profile() needs PyTorch. ridgepoint.analyze() does not.") from error

    file = Path(path).expanduser().absolute() if path is not None else default_path()
    file.parent.mkdir(parents=True, exist_ok=True)

    # `profiler.schedule` warns when there is no step to warm up on.
    def action(step: int) -> profiler.ProfilerAction:
        if step == skip - 1:
            return profiler.ProfilerAction.WARMUP
        if step == skip + steps - 1:
            return profiler.ProfilerAction.RECORD_AND_SAVE
        return profiler.ProfilerAction.RECORD if skip <= step < skip + steps else profiler.ProfilerAction.NONE

    def write(finished: profiler.profile) -> None:
        finished.export_chrome_trace(str(file))
        recording._is_written = True

    # With no activities named, PyTorch records the host and any GPU that it was built for.
    recorder = profiler.profile(
        schedule=action, on_trace_ready=write, record_shapes=True, with_stack=with_stack, profile_memory=profile_memory
    )
    recording = Recording(file, recorder.step)
    with recorder:
        yield recording


def default_path() -> Path:
    rank = f"-rank{os.environ['RANK']}" if "RANK" in os.environ else ""
    stem = f"trace-{time.strftime('%Y%m%d-%H%M%S')}{rank}"
    file, number = Path(f"{stem}.json.gz"), 1
    while file.exists():
        number += 1
        file = Path(f"{stem}-{number}.json.gz")
    return file.absolute()
