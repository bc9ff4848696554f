"""What can this device really do? Large GEMMs and a large copy, written out as a device file."""

import json
import sys
from functools import partial
from typing import Any

import torch

from .harness import Lab, allow_tf32, command_line, open_lab
from .timing import Run, Variant, measure_wall

PRODUCT_SIZES = (4096, 8192)
# Several times the largest last-level cache.
COPY_BYTES = 1 << 30
DTYPES = {"fp32": torch.float32, "tf32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def product(lab: Lab, precision: str, size: int) -> Run:
    """The data is random, because zeros draw less power and so run at a higher clock."""
    left, right = (torch.randn(size, size, device=lab.device) for _ in range(2))
    if precision == "fp8":
        fnuz = "gfx94" in getattr(torch.cuda.get_device_properties(lab.device), "gcnArchName", "")
        dtype = torch.float8_e4m3fnuz if fnuz else torch.float8_e4m3fn
        one = torch.ones((), device=lab.device)
        return partial(torch._scaled_mm, left.to(dtype), right.to(dtype).T, one, one, out_dtype=torch.bfloat16)
    left, right = left.to(DTYPES[precision]), right.to(DTYPES[precision]).T

    def multiply() -> torch.Tensor:
        allow_tf32(precision == "tf32")
        return left @ right

    return multiply


def stream(lab: Lab, size: int, by_kernel: bool) -> Run:
    source = torch.rand(size // 4, device=lab.device)
    target = torch.empty_like(source)
    return partial(torch.neg, source, out=target) if by_kernel else partial(target.copy_, source)


def peak_table(lab: Lab, rates: dict[str, float]) -> dict[str, dict[str, float]]:
    """An fp32 GEMM runs on the vector units on NVIDIA, and on the matrix units on AMD."""
    matrix = dict(rates)
    # A device without tf32 runs it as fp32.
    if matrix.get("tf32", 0) < 1.2 * matrix.get("fp32", 0):
        matrix.pop("tf32", None)
    if lab.vendor == "AMD":
        lab.notes.append("No vector peak is measured, since a GEMM here runs on the matrix units.")
    vector = {"fp32": rates["fp32"]} if "fp32" in rates and lab.vendor != "AMD" else {}
    return {"matrix": matrix, "vector": vector}


def write_device_file(lab: Lab, bandwidth: float, rates: dict[str, float]) -> None:
    is_real = lab.on_gpu and not lab.reduced
    device: dict[str, Any] = {
        "schema_version": 1,
        "name": f"{lab.device_name}, {'calibrated' if is_real else 'test run, not real peaks'}",
        "memory_bandwidth_gb_s": bandwidth,
        "peak_tflops": peak_table(lab, rates),
    }
    if lab.on_gpu:
        device["units"] = torch.cuda.get_device_properties(lab.device).multi_processor_count
    path = lab.output.with_name(lab.output.name.removesuffix(".json").removesuffix(".result") + ".device.json")
    path.write_text(json.dumps(device, indent=2) + "\n", encoding="utf-8")
    print(f"Wrote the device file {path}")


def best_rate(runs: list[tuple[Variant, float]]) -> float | None:
    """Work for each microsecond, to four digits, and no lower than a device file allows."""
    rates = [work / variant.median_us for variant, work in runs if variant.samples_us]
    return max(float(f"{max(rates):.4g}"), 1e-4) if rates else None


def main() -> None:
    lab = open_lab(command_line().parse_args())
    sizes, copy_bytes = ((128,), 1 << 20) if lab.reduced else (PRODUCT_SIZES, COPY_BYTES)
    rates = {}
    for precision in [*DTYPES, *(["fp8"] if lab.on_gpu else [])]:
        products = [
            (Variant(f"{precision} GEMM of {n}", "diagnostic", partial(product, lab, precision, n)), 2 * n**3 / 1e6)
            for n in sizes
        ]
        measure_wall(lab, [variant for variant, _ in products], "")
        if rate := best_rate(products):
            rates[precision] = rate
    copies = [
        (Variant(name, "diagnostic", partial(stream, lab, copy_bytes, by_kernel)), 2 * copy_bytes / 1e3)
        for name, by_kernel in (("copy", False), ("pointwise kernel", True))
    ]
    measure_wall(lab, [variant for variant, _ in copies], "wall time of large calls made back to back")
    bandwidth = best_rate(copies)
    if not (bandwidth and rates):
        sys.exit("No GEMM or no copy ran, so there is no device file.")
    peaks = ", ".join(f"{precision} {rate:g}" for precision, rate in rates.items())
    lab.observations.append(f"Reads and writes together reach {bandwidth:g} GB/s. GEMMs reach, in TFLOP/s: {peaks}.")
    lab.notes.append("Outputs are not compared. Load the device file to use these peaks.")
    write_device_file(lab, bandwidth, rates)
    lab.write_result()


if __name__ == "__main__":
    main()
