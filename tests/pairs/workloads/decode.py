"""Generates tokens greedily from a decoder with random weights."""

import torch
from torch import Tensor
from torch import nn
from torch.nn import functional

from ..device import Device
from ..settings import Decode
from .int4 import Int4Linear
from .step import Graphed
from .step import Step


def make_linear(inputs: int, outputs: int, settings: Decode, dtype: torch.dtype) -> nn.Module:
    linear = nn.Linear(inputs, outputs, bias=False, dtype=dtype)
    return Int4Linear(linear) if settings.int4 else linear


class Block(nn.Module):
    def __init__(self, settings: Decode, dtype: torch.dtype) -> None:
        super().__init__()
        width = settings.width
        self.heads = settings.heads
        self.attention_norm = nn.LayerNorm(width, dtype=dtype)
        self.qkv = make_linear(width, 3 * width, settings, dtype)
        self.out = make_linear(width, width, settings, dtype)
        self.mlp_norm = nn.LayerNorm(width, dtype=dtype)
        self.up = make_linear(width, 4 * width, settings, dtype)
        self.down = make_linear(4 * width, width, settings, dtype)
        shape = (2, settings.batch, self.heads, settings.context, width // self.heads)
        self.keys, self.values = torch.randn(shape, dtype=dtype)

    def forward(self, hidden: Tensor, position: Tensor, visible: Tensor) -> Tensor:
        batch = hidden.shape[0]
        query, key, value = self.qkv(self.attention_norm(hidden)).view(batch, 3, self.heads, 1, -1).unbind(1)
        self.keys.index_copy_(2, position, key)
        self.values.index_copy_(2, position, value)
        attended = functional.scaled_dot_product_attention(query, self.keys, self.values, visible)
        hidden = hidden + self.out(attended.reshape(batch, -1))
        update: Tensor = self.down(functional.gelu(self.up(self.mlp_norm(hidden))))
        return hidden + update


class Generator(nn.Module):
    """The tokens and the position are tensors that change in place, so that a graph replays the next step."""

    def __init__(self, settings: Decode, dtype: torch.dtype) -> None:
        super().__init__()
        self.embedding = nn.Embedding(settings.vocabulary, settings.width, dtype=dtype)
        self.blocks = nn.ModuleList(Block(settings, dtype) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width, dtype=dtype)
        self.head = make_linear(settings.width, settings.vocabulary, settings, dtype)
        self.tokens = torch.randint(settings.vocabulary, (settings.batch,))
        self.position = torch.tensor([settings.context // 2])
        self.slots = torch.arange(settings.context).view(1, 1, 1, -1)

    @torch.no_grad()
    def advance(self) -> None:
        hidden = self.embedding(self.tokens)
        visible = self.slots <= self.position
        for block in self.blocks:
            hidden = block(hidden, self.position, visible)
        torch.argmax(self.head(self.norm(hidden)), dim=-1, out=self.tokens)
        # Wrapping round keeps every step the same, however many are run.
        self.position.add_(1).remainder_(self.slots.numel())


def build(settings: Decode, device: Device) -> Step:
    if settings.tunable_op:
        torch.cuda.tunable.enable()
        # The defaults try each of hundreds of kernels for up to 30 ms.
        torch.cuda.tunable.set_max_tuning_duration(5)
        torch.cuda.tunable.set_max_tuning_iterations(5)
    with torch.device(device.target):
        generator = Generator(settings, device.dtype)
    advance = Graphed(generator.advance) if settings.graph else generator.advance

    def step() -> None:
        advance()
        # A server reads each token to send it on.
        generator.tokens.tolist()

    return step
