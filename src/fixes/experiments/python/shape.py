"""Is it the shape, or the library? The recorded GEMM beside padded ones and a large square one."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from .calls import bind, prepare_ops, recorded_variant
from .harness import Lab, command_line, open_lab
from .reduce import sized_for
from .tensors import Op, Shape, random_operands, recorded_ops
from .timing import Variant, measure_device

# The first suits the matrix units' loads, and the second fills whole tiles.
MULTIPLES = (16, 128)
SQUARE_SIZE = 8192
PADDABLE = ("mm", "bmm", "addmm", "baddbmm", "_addmm_activation")


def matrices(op: Op) -> tuple[Shape, Shape]:
    first = 1 if "add" in op.name else 0
    return op.operands[first], op.operands[first + 1]


def padded(op: Op, multiple: int) -> Op:
    """Zeros pad the GEMM. A handful of rows stays as it is, since more rows would only be more work."""
    left, right = matrices(op)
    sizes = {size for size in (*left.dims[-2:], right.dims[-1]) if size > 1}
    if left.dims[-2] <= MULTIPLES[0]:
        sizes.discard(left.dims[-2])

    def pad(shape: Shape) -> Shape:
        last_two = [-(-size // multiple) * multiple if size in sizes else size for size in shape.dims[-2:]]
        dims = (*shape.dims[:-2], *last_two)
        return shape if dims == shape.dims else shape.packed(dims)

    return op.reshaped(pad)


def padded_variants(lab: Lab, op: Op) -> list[Variant]:
    if op.name not in PADDABLE:
        return []
    left, right = matrices(op)

    def crop(outputs: Any) -> torch.Tensor:
        product: torch.Tensor = outputs[0]
        return product[..., : left.dims[-2], : right.dims[-1]]

    variants, seen = [], [op]
    for multiple in MULTIPLES:
        if (larger := padded(op, multiple)) not in seen:
            seen.append(larger)
            prepare = partial(prepare_ops, lab, [op], [larger])
            variants.append(Variant(f"padded to multiples of {multiple}", "candidate", prepare, crop=crop))
    return variants


def flops(op: Op) -> int:
    with FlopCounterMode(display=False) as counter:
        bind(op, random_operands(op, torch.device("meta")))()
    return int(counter.get_total_flops())


def main() -> None:
    lab = open_lab(command_line().parse_args())
    (op,) = sized_for(lab, recorded_ops())
    size = 64 if lab.reduced else SQUARE_SIZE
    matrix = Shape((size, size), (size, 1), op.shapes[0].dtype)
    square = Op("mm", "product", (matrix, replace(matrix, strides=(1, size))))

    recorded, candidates = recorded_variant(lab, [op]), padded_variants(lab, op)
    large = Variant(f"square GEMM of {size}", "diagnostic", partial(prepare_ops, lab, [square]))
    measure_device(lab, [recorded, *candidates, large])

    if large.samples_us and (work := flops(op)):
        rate, best = work / recorded.median_us / 1e6, flops(square) / large.median_us / 1e6
        cause = "the shape is not the limit" if rate >= 0.8 * best else "the library does better on other shapes"
        lab.observations.append(
            f"The recorded shape reaches {rate:.4g} TFLOP/s and a square GEMM, whose output is not compared, "
            f"{best:.4g}: {cause}."
        )
    lab.notes.append("Operands are padded ahead of time." if candidates else "No padding applies to this op.")
    lab.write_result()


if __name__ == "__main__":
    main()
