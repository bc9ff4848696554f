"""Trains a small decoder on random tokens."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch import nn
from torch.nn import functional

from ..device import Device
from ..settings import Transformer
from .step import Graphed
from .step import Step


class WrittenNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, values: Tensor) -> Tensor:
        return values * torch.rsqrt(values.pow(2).mean(-1, keepdim=True) + 1e-6) * self.weight


def written_gelu(values: Tensor) -> Tensor:
    return 0.5 * values * (1 + torch.tanh(math.sqrt(2 / math.pi) * (values + 0.044715 * values * values * values)))


def written_attention(query: Tensor, key: Tensor, value: Tensor, future: Tensor) -> Tensor:
    scores = query @ key.transpose(-2, -1) / math.sqrt(query.shape[-1])
    return scores.masked_fill(future, -math.inf).softmax(-1) @ value


def make_norm(settings: Transformer) -> nn.Module:
    return WrittenNorm(settings.width) if settings.written_out else nn.LayerNorm(settings.width)


class Block(nn.Module):
    def __init__(self, settings: Transformer) -> None:
        super().__init__()
        width = settings.width
        self.settings = settings
        self.attention_norm = make_norm(settings)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp_norm = make_norm(settings)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, hidden: Tensor, future: Tensor) -> Tensor:
        parts = self.qkv(self.attention_norm(hidden)).chunk(3, dim=-1)
        query, key, value = (part.unflatten(-1, (self.settings.heads, -1)).transpose(1, 2) for part in parts)
        if self.settings.fused_attention:
            attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        else:
            attended = written_attention(query, key, value, future)
        hidden = hidden + self.out(attended.transpose(1, 2).flatten(2))
        wide = self.up(self.mlp_norm(hidden))
        update: Tensor = self.down(written_gelu(wide) if self.settings.written_out else functional.gelu(wide))
        return hidden + update


class Model(nn.Module):
    def __init__(self, settings: Transformer) -> None:
        super().__init__()
        self.embedding = nn.Parameter(0.02 * torch.randn(settings.vocabulary, settings.width))
        self.positions = nn.Parameter(0.02 * torch.randn(settings.tokens, settings.width))
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.layers))
        self.norm = make_norm(settings)
        self.future = torch.ones(settings.tokens, settings.tokens, dtype=torch.bool).triu(1)

    def forward(self, tokens: Tensor, labels: Tensor) -> Tensor:
        hidden = functional.embedding(tokens, self.embedding) + self.positions
        for block in self.blocks:
            hidden = block(hidden, self.future)
        logits = functional.linear(self.norm(hidden), self.embedding)
        return functional.cross_entropy(logits.flatten(0, 1), labels.flatten())


def build(settings: Transformer, device: Device) -> Step:
    torch.set_float32_matmul_precision("high" if settings.tf32 else "highest")
    with torch.device(device.target):
        model = Model(settings)
        tokens, labels = torch.randint(settings.vocabulary, (2, settings.batch, settings.tokens))
    parameters = list(model.parameters())
    if settings.fused_optimizer:
        optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True, capturable=settings.graph)
    else:
        optimizer = torch.optim.AdamW(parameters, lr=1e-5, foreach=False, capturable=settings.graph)
    forward: Callable[[Tensor, Tensor], Tensor] = model
    if settings.compiled:
        # A CPU run only tests the recorder, and Inductor's C++ would take most of its time.
        forward = torch.compile(model, fullgraph=True, backend="inductor" if device.on_gpu else "aot_eager")
    kind = torch.device(device.target).type
    log: list[Tensor | float] = []

    def step() -> None:
        # Autocast's cache of cast weights is not safe to capture, and no weight is cast twice.
        with torch.autocast(kind, device.dtype, enabled=settings.autocast, cache_enabled=False):
            loss = forward(tokens, labels)
        loss.backward()
        if settings.statistics:
            log.clear()
            for gradient in (parameter.grad for parameter in parameters if parameter.grad is not None):
                for statistic in (torch.linalg.vector_norm, torch.max, torch.min):
                    value = statistic(gradient)
                    log.append(value.item() if settings.statistics == "host" else value)
        optimizer.step()
        # This also makes a capture allocate the gradients in its own pool, and overwrite them on every replay.
        optimizer.zero_grad(set_to_none=True)

    return Graphed(step) if settings.graph else step
