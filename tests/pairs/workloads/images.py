"""Brings batches of images to the device."""

import zlib
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch.utils.data import Dataset

from ..device import Device
from ..settings import ConvNet


class CompressedImages(Dataset[Tensor]):
    """Costs what decoding a PNG does: about a millisecond of one core for each image, outside PyTorch's ops."""

    def __init__(self, size: int) -> None:
        self.shape = (size, size, 3)
        self.compressed = zlib.compress(bytes(torch.randint(32, self.shape).flatten().tolist()))

    def __len__(self) -> int:
        # No run reaches the end of the epoch, where the workers would start again.
        return 2**30

    def __getitem__(self, index: int) -> Tensor:
        return torch.frombuffer(bytearray(zlib.decompress(self.compressed)), dtype=torch.uint8).view(self.shape)


def batches(settings: ConvNet, device: Device, layout: torch.memory_format) -> Iterator[Tensor]:
    if settings.source == "loader":
        loader = DataLoader(
            CompressedImages(settings.image),
            settings.batch,
            num_workers=settings.workers,
            pin_memory=device.on_gpu,
            # The workers never use the GPU, and spawning would import PyTorch again in each.
            multiprocessing_context="fork" if settings.workers else None,
        )
        for pixels in loader:
            on_device = pixels.to(device.target, non_blocking=True)
            yield (on_device.permute(0, 3, 1, 2) / 255).contiguous(memory_format=layout)
    else:
        pinned = settings.source == "pinned"
        images = torch.empty(
            (settings.batch, 3, settings.image, settings.image),
            device=device.target if settings.source == "device" else "cpu",
            pin_memory=pinned,
            memory_format=layout,
        ).uniform_()
        while True:
            yield images.to(device.target, non_blocking=pinned)
