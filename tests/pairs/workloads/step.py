"""A step, and its capture as a CUDA or HIP graph."""

from collections.abc import Callable

import torch

Step = Callable[[], None]


class Graphed:
    """Replays a step that reads nothing on the host and keeps its inputs and state at fixed addresses."""

    def __init__(self, step: Step) -> None:
        # The graph holds only addresses, so the tensors that the step refers to must outlive it.
        self.step = step
        # Handles, workspaces, tuned kernels and optimizer state must exist before the capture, on its own stream.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                step()
        torch.cuda.current_stream().wait_stream(stream)
        if (torch.version.cuda or "").startswith("11."):
            # Before CUDA 12, CUPTI must have started before a graph that it will trace is captured.
            with torch.autograd.profiler.profile():
                pass
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=stream):
            step()

    def __call__(self) -> None:
        self.graph.replay()
