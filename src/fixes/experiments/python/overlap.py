"""Can a collective hide behind compute here? An all-reduce before GEMMs, beside the two overlapped."""

import argparse
import contextlib
import io
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from torch import distributed
from torch.multiprocessing.spawn import spawn

from .harness import Lab, command_line, open_lab
from .spec import SPEC
from .timing import Run, Variant, measure_wall, seconds

# DistributedDataParallel's default bucket, for when the trace gives no size.
DEFAULT_BYTES = 25 << 20
PRODUCT_SIZE = 4096
MAX_PRODUCTS = 1000
# Every rank must make the same number of calls, so none may choose it from its own clock.
BATCH_CALLS = 10


def operands(lab: Lab) -> tuple[torch.Tensor, torch.Tensor]:
    recorded = SPEC["transfer"]["bytes_each"] if SPEC["transfer"] else DEFAULT_BYTES
    message_bytes, size = (4096, 32) if lab.reduced else (recorded, PRODUCT_SIZE)
    message = torch.rand(max(1, message_bytes // 4), device=lab.device)
    return message, torch.randn(size, size, device=lab.device, dtype=torch.float16 if lab.on_gpu else torch.float32)


def products_to_match(lab: Lab) -> int:
    """How many GEMMs take as long as the collective, so that perfect overlap gives 2x."""
    message, matrix = operands(lab)
    runs: list[Run] = [partial(distributed.all_reduce, message), partial(torch.mm, matrix, matrix)]
    # The first batch is the warm-up.
    collective, product = ([seconds(lab, run, BATCH_CALLS) for _ in range(2)][-1] for run in runs)
    count = torch.tensor(max(round(collective / product), 1), device=lab.device)
    distributed.broadcast(count, src=0)
    return int(count)


def step(lab: Lab, products: int, overlapped: bool) -> Run:
    message, matrix = operands(lab)
    result = torch.empty_like(matrix)

    def run() -> tuple[torch.Tensor, torch.Tensor]:
        pending = distributed.all_reduce(message, async_op=overlapped)
        for _ in range(products):
            torch.mm(matrix, matrix, out=result)
        if pending is not None:
            pending.wait()
        return message, result

    return run


def run_rank(local_rank: int, options: argparse.Namespace, ranks: int = -1, meeting: str = "env://") -> None:
    rank = local_rank if ranks > 0 else int(os.environ["RANK"])
    if options.device != "cpu":
        options.device = f"cuda:{local_rank}"
    with contextlib.redirect_stdout(io.StringIO() if rank else sys.stdout):
        lab = open_lab(options)
        distributed.init_process_group("nccl" if lab.on_gpu else "gloo", meeting, rank=rank, world_size=ranks)
        if distributed.get_world_size() < 2:
            sys.exit("A collective needs at least two ranks.")
        products = min(products_to_match(lab), 2 if lab.reduced else MAX_PRODUCTS)
        variants = [
            Variant("one after the other", "baseline", partial(step, lab, products, overlapped=False)),
            Variant("overlapped", "candidate", partial(step, lab, products, overlapped=True)),
        ]
        scope = f"wall time on rank 0 of {distributed.get_world_size()} of one all-reduce and {products} GEMM(s)"
        measure_wall(lab, variants, scope, 1 if lab.reduced else BATCH_CALLS)
        lab.notes.append("The GEMMs stand in for the model and take about as long as the collective, so 2x is ideal.")
        if rank == 0:
            lab.write_result()
        distributed.destroy_process_group()


def main() -> None:
    """Starts a rank on each GPU of this machine, unless torchrun has started the ranks."""
    options = command_line().parse_args()
    if "LOCAL_RANK" in os.environ:
        run_rank(int(os.environ["LOCAL_RANK"]), options)
        return
    ranks = 2 if options.device == "cpu" else torch.cuda.device_count()
    if ranks < 2:
        sys.exit("This needs two GPUs, or torchrun. To test the script without them, pass --device cpu --reduced.")
    with tempfile.TemporaryDirectory() as folder:
        spawn(run_rank, (options, ranks, Path(folder, "ranks").as_uri()), nprocs=ranks)


if __name__ == "__main__":
    main()
