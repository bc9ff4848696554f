"""Trains a small residual net on random images."""

import torch
from torch import Tensor
from torch import nn
from torch.nn import functional

from ..device import Device
from ..settings import ConvNet
from .images import batches
from .step import Step

CLASSES = 1024


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.first = convolution(channels, channels, kernel, padding=kernel // 2)
        self.second = convolution(channels, channels, kernel, padding=kernel // 2)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.second(functional.relu(self.first(features))))


def make_model(settings: ConvNet) -> nn.Module:
    channels = settings.channels
    layers = [convolution(3, channels, settings.patch, settings.patch), Residual(channels, settings.kernel)]
    for _ in range(2):
        layers += [convolution(channels, 2 * channels, 3, 2, 1), Residual(2 * channels, settings.kernel)]
        channels *= 2
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES))


def build(settings: ConvNet, device: Device) -> Step:
    torch.backends.cudnn.benchmark = settings.cudnn_benchmark
    layout = torch.channels_last if settings.channels_last else torch.contiguous_format
    model = make_model(settings).to(device.target, memory_format=layout)  # type: ignore[call-overload]
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, foreach=True)
    labels = torch.randint(CLASSES, (settings.batch,), device=device.target)
    images = batches(settings, device, layout)
    kind = torch.device(device.target).type

    def step() -> None:
        batch = next(images)
        with torch.autocast(kind, device.dtype):
            loss = functional.cross_entropy(model(batch), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)

    return step
