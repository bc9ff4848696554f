"""The pairs. Each "before" is sized so that its fault is the largest one, and to fit a GPU of 8 GB."""

from dataclasses import dataclass
from dataclasses import replace
from typing import Any

from .device import Device
from .settings import ConvNet
from .settings import Decode
from .settings import Settings
from .settings import Transformer


@dataclass(frozen=True)
class Pair:
    name: str
    fix: str
    before: Settings
    after: Settings
    note: str
    # Why the device cannot run it.
    obstacle: str | None

    @property
    def work_ratio(self) -> float:
        return self.after.batch / self.before.batch


def catalogue(device: Device, reduced: bool) -> list[Pair]:
    """The slowest to set up come last, so that a spent budget loses the fewest pairs."""
    pairs: list[Pair] = []

    def add(fix: str, before: Settings, change: dict[str, Any], note: str, needs: str = "", name: str = "") -> None:
        after = replace(before, **change)
        if reduced:
            before, after = before.reduced(), after.reduced()
        pairs.append(Pair(name or fix, fix, before, after, note, device.lacks.get(needs)))

    add(
        "graphs",
        Decode(),
        {"graph": True},
        "A launch-bound decode step is captured as one graph.",
        needs="graphs",
        name="graphs-decode",
    )
    add(
        "graphs",
        Transformer(layers=6, width=256, heads=4, tokens=64, batch=4),
        {"graph": True},
        "A launch-bound training step is captured as one graph, with its optimizer.",
        needs="graphs",
        name="graphs-training",
    )
    add(
        "mixed-precision",
        Transformer(autocast=False),
        {"autocast": True},
        f"An fp32 transformer runs under autocast to {device.half}.",
        needs="16-bit",
    )
    add(
        "tf32",
        Transformer(autocast=False),
        {"tf32": True},
        "The GEMMs of an fp32 transformer use TF32. Mixed precision would gain more.",
        needs="tf32",
    )
    add(
        "fused-attention",
        Transformer(width=1024, heads=16, tokens=2048, batch=2, fused_attention=False),
        {"fused_attention": True},
        "GEMM, softmax and GEMM become scaled_dot_product_attention.",
        needs="fused-attention",
    )
    add(
        "fused-optimizer",
        # Many parameters and few tokens, so that the update outweighs the passes.
        Transformer(layers=4, width=2048, heads=16, batch=2, fused_optimizer=False),
        {"fused_optimizer": True},
        "AdamW's loop over the parameters becomes its fused step.",
    )
    add(
        "pad-shapes",
        Transformer(layers=2, width=1024, heads=16, batch=8, vocabulary=50257),
        {"vocabulary": 50304},
        "The vocabulary is padded to a multiple of 64.",
        needs="16-bit",
    )
    add(
        "remove-sync",
        # The reads cost a fixed few milliseconds, so the batch is one that takes about 10 ms on this GPU.
        Transformer(batch=min(max(round(device.tflops / 40), 1), 16), statistics="host"),
        {"statistics": "device"},
        "Three statistics of each gradient stay on the device instead of being read with .item().",
    )
    add(
        "channels-last",
        ConvNet(channels_last=False),
        {"channels_last": True},
        "The model and its input change from NCHW to NHWC.",
        needs="16-bit",
    )
    add(
        "pin-memory",
        # Large fp32 images and a coarse stem, so that the copy outweighs the passes.
        ConvNet(image=448, patch=16, batch=128, source="pageable"),
        {"source": "pinned"},
        "The batch is pinned and copied without blocking, on the same stream.",
        needs="pinning",
    )
    add(
        "data-loader",
        ConvNet(source="loader"),
        {"workers": device.workers},
        "Images are decompressed in worker processes instead of the training process.",
        needs="" if reduced else "workers",
    )
    add(
        "larger-batch",
        # Without the graph, the launches would be the limit and not the size of the kernels.
        Decode(graph="graphs" not in device.lacks),
        {"batch": 4},
        "A decode step serves four sequences instead of one.",
    )
    # So wide that reading the weights takes longer than launching the kernels, even without a graph.
    wide = Decode(layers=2 if device.memory_gb < 20 else 6, width=8192, heads=64)
    add(
        "quantize",
        wide,
        {"int4": True},
        "The linear layers' weights become 4-bit, since PyTorch has no fast GPU kernel for 8-bit weights.",
        needs="int4",
    )
    if device.vendor == "AMD":
        note = "TunableOp picks the GEMM kernels. It gains nothing where the library chose well."
        add("tune-kernels", replace(wide, batch=8), {"tunable_op": True}, note, needs="tuner")
    else:
        note = "cudnn.benchmark picks the convolution kernels. It gains nothing where the library chose well."
        add("tune-kernels", ConvNet(kernel=7, batch=96), {"cudnn_benchmark": True}, note, needs="tuner")
    add(
        "compile",
        Transformer(layers=4, width=1024, heads=16, written_out=True),
        {"compiled": True},
        "A model with RMSNorm and GELU written as elementwise ops goes through torch.compile.",
        needs="triton",
    )
    return pairs
