"""Checks as much of the pairs that need a GPU as a CPU can."""

import contextlib
import unittest
from dataclasses import asdict
from dataclasses import replace
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn import functional
from torch.profiler import profile

from .catalogue import catalogue
from .device import Device
from .device import probe_gpu
from .settings import Decode
from .settings import Transformer
from .side import build
from .workloads.decode import Generator
from .workloads.int4 import Int4Linear
from .workloads.transformer import Model
from .workloads.transformer import written_gelu


def probed(hip: str | None, **properties: Any) -> Device:
    device = Device("cuda")
    card = SimpleNamespace(name="card", total_memory=16e9, **properties)
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch("torch.version.hip", hip))
        stack.enter_context(mock.patch("torch.cuda.current_device", return_value=0))
        stack.enter_context(mock.patch("torch.cuda.get_device_properties", return_value=card))
        stack.enter_context(mock.patch(f"{__package__}.device.has_triton", return_value=True))
        stack.enter_context(mock.patch(f"{__package__}.device.gemm_tflops", return_value=100))
        probe_gpu(device)
    return device


class Catalogue(unittest.TestCase):
    def test_every_pair_makes_one_change(self) -> None:
        for vendor in ("NVIDIA", "AMD"):
            for pair in catalogue(Device(vendor=vendor), reduced=False):
                before, after = asdict(pair.before), asdict(pair.after)
                self.assertEqual(sum(before[key] != after[key] for key in before), 1, pair.name)

    def test_a_gpu_skips_what_it_lacks(self) -> None:
        without_bfloat16 = {"tf32", "quantize"}
        for device, half, skipped in (
            (probed(None, major=9), "bfloat16", set()),
            (probed(None, major=7), "float16", without_bfloat16),
            (probed(None, major=6), "float16", without_bfloat16 | {"mixed-precision", "pad-shapes", "channels-last"}),
            (probed("6.4", gcnArchName="gfx942:sramecc+:xnack-"), "bfloat16", set()),
            (probed("6.4", gcnArchName="gfx1100"), "bfloat16", {"tf32"}),
        ):
            self.assertEqual(device.half, half)
            self.assertEqual({pair.fix for pair in catalogue(device, reduced=False) if pair.obstacle}, skipped)

    def test_the_pairs_that_a_cpu_skips_run_before_their_change(self) -> None:
        for pair in catalogue(Device(), reduced=True):
            if pair.fix in ("graphs", "tf32", "pin-memory", "tune-kernels"):
                step = build(pair.before, Device())
                with profile() as profiler:
                    step()
                self.assertIn("aten::linear", {event.name for event in profiler.events()}, pair.name)


class Workloads(unittest.TestCase):
    def test_written_out_ops_compute_what_the_fused_ones_do(self) -> None:
        settings = Transformer().reduced()
        fused, written = Model(settings), Model(replace(settings, fused_attention=False))
        written.load_state_dict(fused.state_dict())
        tokens = torch.randint(settings.vocabulary, (settings.batch, settings.tokens))
        torch.testing.assert_close(written(tokens, tokens), fused(tokens, tokens))
        values = torch.randn(100)
        torch.testing.assert_close(written_gelu(values), functional.gelu(values, approximate="tanh"))

    def test_decoding_keeps_its_state_in_place_as_a_graph_needs(self) -> None:
        settings = Decode().reduced()
        generator = Generator(settings, torch.float32)
        keys: Any = generator.blocks[0].keys
        tokens, position, old_keys = generator.tokens, generator.position, keys.clone()
        for _ in range(settings.context + 1):
            generator.advance()
        self.assertIs(generator.tokens, tokens)
        self.assertEqual(position.tolist(), [settings.context // 2 + 1])
        self.assertTrue((keys != old_keys).any(-1).all())

    def test_decoding_reads_no_value_on_the_host_as_a_graph_needs(self) -> None:
        # A fake tensor has no values, so any such read raises.
        with FakeTensorMode():
            generator = Generator(Decode(batch=4), torch.bfloat16)
            generator.advance()
        self.assertEqual(generator.tokens.shape, (4,))

    def test_the_gpu_packing_of_4_bit_weights_fits_the_ops(self) -> None:
        # These kernels check the arguments of the GPU's ops without running them.
        with FakeTensorMode(), torch.device("meta"):
            layer = Int4Linear(nn.Linear(1024, 64, bias=False, dtype=torch.bfloat16))
            self.assertEqual(layer(torch.empty(3, 1024, dtype=torch.bfloat16)).shape, (3, 64))
        self.assertEqual(layer.packed.shape, (8, 8, 32, 4))
        self.assertEqual(layer.scales_and_zeros.shape, (8, 64, 2))
