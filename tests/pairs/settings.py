"""What one side of a pair runs. The two sides differ in one field."""

from dataclasses import dataclass
from dataclasses import replace
from typing import Literal


@dataclass(frozen=True)
class Transformer:
    """Training a decoder. The defaults have none of the faults, and enough work to keep the host ahead of the GPU."""

    layers: int = 3
    width: int = 1536
    heads: int = 12
    tokens: int = 512
    batch: int = 16
    vocabulary: int = 8192
    autocast: bool = True
    tf32: bool = False
    fused_attention: bool = True
    fused_optimizer: bool = True
    # RMSNorm and GELU as chains of elementwise ops.
    written_out: bool = False
    compiled: bool = False
    graph: bool = False
    # Where each step's statistics of the gradients go, if it takes any.
    statistics: Literal["host", "device"] | None = None

    def reduced(self) -> "Transformer":
        # The remainder keeps a misaligned vocabulary misaligned.
        vocabulary = 128 + self.vocabulary % 64
        return replace(self, layers=1, width=32, heads=2, tokens=16, batch=2, vocabulary=vocabulary)


@dataclass(frozen=True)
class ConvNet:
    """Training a residual net under autocast."""

    image: int = 224
    # The stem's kernel size and stride.
    patch: int = 4
    channels: int = 64
    kernel: int = 3
    batch: int = 256
    channels_last: bool = True
    cudnn_benchmark: bool = False
    source: Literal["device", "pageable", "pinned", "loader"] = "device"
    workers: int = 0

    def reduced(self) -> "ConvNet":
        return replace(self, image=8 * self.patch, channels=8, batch=2, workers=min(self.workers, 1))


@dataclass(frozen=True)
class Decode:
    """Generating one token a step, with 16-bit weights and a static KV cache."""

    layers: int = 12
    width: int = 512
    heads: int = 8
    context: int = 256
    batch: int = 1
    vocabulary: int = 8192
    graph: bool = False
    int4: bool = False
    tunable_op: bool = False

    def reduced(self) -> "Decode":
        return replace(self, layers=1, width=128, heads=2, context=16, vocabulary=128)


Settings = Transformer | ConvNet | Decode
