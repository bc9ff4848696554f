"""What the device and this build of PyTorch can do."""

import os
import shutil
import time
from dataclasses import dataclass
from dataclasses import field
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend
from torch.nn.attention import sdpa_kernel

from .isolation import Failure
from .isolation import describe
from .workloads.int4 import Int4Linear

# Two batches for each of eight workers, and some to spare.
SHARED_MEMORY_BYTES = 800_000_000


@dataclass
class Device:
    target: str = "cpu"
    name: str = "CPU"
    vendor: str | None = None
    # The 16-bit type that it computes in.
    half: str = "bfloat16"
    memory_gb: float = 0
    tflops: float = 0
    workers: int = 1
    # Features that pairs need, each with the reason why it is missing.
    lacks: dict[str, str] = field(default_factory=dict)

    @property
    def on_gpu(self) -> bool:
        return self.target != "cpu"

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.half == "bfloat16" else torch.float16

    def select(self) -> None:
        if self.on_gpu:
            torch.cuda.set_device(torch.device(self.target).index or 0)

    def synchronise(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()


def probe(target: str) -> Device:
    device = Device(target)
    probe_host(device)
    if device.on_gpu:
        if not torch.cuda.is_available():
            raise Failure("PyTorch sees no GPU. To test the recorder without one, pass --device cpu.")
        device.select()
        probe_gpu(device)
    else:
        device.lacks["graphs"] = "A CPU has no CUDA or HIP graphs."
        device.lacks["tf32"] = "TF32 needs a GPU."
        device.lacks["pinning"] = "A CPU run copies nothing to a GPU."
        device.lacks["tuner"] = "cudnn.benchmark and TunableOp tune only GPU kernels."
    for feature, kernel, attempt in (
        ("fused-attention", "fused attention kernel", try_fused_attention),
        ("int4", "kernel for 4-bit weights", try_int4),
    ):
        try:
            if feature not in device.lacks:
                attempt(device)
        except Exception as error:
            device.lacks[feature] = f"PyTorch has no working {kernel} for this device. {describe(error)}"
    return device


def probe_host(device: Device) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    device.workers = min(cores, 8)
    shared = Path("/dev/shm")
    if cores < 2:
        device.lacks["workers"] = "Loader workers need a second core."
    elif shared.is_dir() and shutil.disk_usage(shared).free < SHARED_MEMORY_BYTES:
        device.lacks["workers"] = f"Loader workers need {SHARED_MEMORY_BYTES // 10**6} MB of shared memory."


def probe_gpu(device: Device) -> None:
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    device.name = properties.name
    device.memory_gb = properties.total_memory / 1e9
    if torch.version.hip:
        device.vendor = "AMD"
        architecture = properties.gcnArchName
        tf32 = architecture.startswith(("gfx94", "gfx95"))
        bfloat16 = tf32 or architecture.startswith(("gfx90a", "gfx11", "gfx12"))
        matrix_units = bfloat16 or architecture.startswith("gfx908")
    else:
        device.vendor = "NVIDIA"
        tf32 = bfloat16 = properties.major >= 8
        matrix_units = properties.major >= 7
    if not tf32:
        device.lacks["tf32"] = "This GPU has no TF32."
    if not matrix_units:
        device.lacks["16-bit"] = "This GPU has no 16-bit matrix units."
    if not bfloat16:
        device.half = "float16"
        device.lacks["int4"] = (
            "PyTorch's kernel for 4-bit weights needs bf16, and it has no fast one for 8-bit weights."
        )
    if not has_triton():
        device.lacks["triton"] = "torch.compile needs Triton, which is missing or does not support this GPU."
    device.tflops = gemm_tflops(device)


def has_triton() -> bool:
    try:
        from torch.utils import _triton

        return _triton.has_triton()
    except Exception:
        # A broken Triton must cost only the pair that needs it.
        return False


def gemm_tflops(device: Device) -> float:
    size, calls = 4096, 20
    matrix = torch.randn(size, size, device=device.target, dtype=device.dtype)
    seconds = []
    # The first round loads the library, and the clocks take a moment to rise.
    for _ in range(4):
        started = time.perf_counter()
        for _ in range(calls):
            torch.mm(matrix, matrix)
        device.synchronise()
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 * calls / min(seconds) / 1e12


def try_fused_attention(device: Device) -> None:
    heads = torch.randn(1, 2, 128, 64, device=device.target, dtype=device.dtype, requires_grad=True)
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
        functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True).sum().backward()
    device.synchronise()


@torch.no_grad()
def try_int4(device: Device) -> None:
    """The ops are private and their packing has changed between releases, so the result is checked too."""
    linear = nn.Linear(1024, 64, bias=False, device=device.target, dtype=torch.bfloat16)
    values = torch.randn(4, 1024, device=device.target, dtype=torch.bfloat16)
    wanted, found = linear(values).float(), Int4Linear(linear)(values).float()
    # Rounding uniform weights to 16 levels gives an error of about 7%.
    if not (found - wanted).norm() < 0.15 * wanted.norm():
        raise RuntimeError("Its result is wrong.")
