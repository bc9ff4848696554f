"""A linear layer with 4-bit weights, on PyTorch's own weight-only kernel."""

import torch
from torch import Tensor
from torch import nn

GROUP = 128
INNER_K_TILES = 8


class Int4Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        groups = linear.weight.detach().unflatten(1, (-1, GROUP))
        low, high = groups.aminmax(dim=-1, keepdim=True)
        scale = (high - low).clamp_min(1e-6) / 15
        levels = (groups - low).div_(scale).round_().clamp_(0, 15).flatten(1).to(torch.uint8)
        # The kernel computes (level - 8) * scale + zero, and takes both as [groups, outputs, 2].
        self.scales_and_zeros = torch.cat([scale, low + 8 * scale], dim=-1).transpose(0, 1).contiguous()
        if levels.is_cpu:
            self.packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu(levels.int(), INNER_K_TILES)
            self.multiply = torch.ops.aten._weight_int4pack_mm_for_cpu
        else:
            two_to_a_byte = (levels[:, ::2] << 4 | levels[:, 1::2]).contiguous()
            self.packed = torch.ops.aten._convert_weight_to_int4pack(two_to_a_byte, INNER_K_TILES)
            self.multiply = torch.ops.aten._weight_int4pack_mm

    def forward(self, values: Tensor) -> Tensor:
        product: Tensor = self.multiply(values, self.packed, GROUP, self.scales_and_zeros)
        return product
