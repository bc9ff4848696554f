"""Runs the recorder on the CPU and checks what it writes."""

import contextlib
import gzip
import io
import json
import os
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .catalogue import Pair
from .device import Device
from .isolation import Failure
from .isolation import describe
from .isolation import run_isolated
from .recorder import record_pairs
from .settings import Transformer
from .side import Recording
from .trace_file import count_kernels
from .trace_file import write_anonymous

ROOT = Path(__file__).resolve().parents[2]
CANARY = "RIDGEPOINT_CANARY"
STEPS = 3


def record(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [ROOT / "scripts" / "record-pairs", "--device", "cpu", "--steps", str(STEPS), *arguments]
    return subprocess.run(command, env={**os.environ, "MARKER": CANARY}, capture_output=True, text=True)


def read_trace(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


class WholeRun(unittest.TestCase):
    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(prefix=CANARY)
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name) / "new"
        run = record("--output", cls.folder)
        assert run.returncode == 0, run.stdout + run.stderr
        cls.manifest = json.loads((cls.folder / "pairs.json").read_text())

    def events(self, name: str, side: str) -> Any:
        pair = next(pair for pair in self.manifest["pairs"] if pair["name"] == name)
        return read_trace(self.folder / pair[side])["traceEvents"]

    def counts(self, name: str, op: str) -> list[int]:
        """How often events whose names start with `op` occur, before and after."""
        sides = (self.events(name, side) for side in ("before", "after"))
        return [sum(event["name"].startswith(op) for event in events) for events in sides]

    def first_inputs(self, name: str, op: str, field: str) -> list[Any]:
        sides = (self.events(name, side) for side in ("before", "after"))
        return [next(event["args"][field] for event in events if event["name"] == op) for events in sides]

    def test_the_manifest_says_that_it_is_no_evidence(self) -> None:
        self.assertEqual((self.manifest["format"], self.manifest["schema_version"]), ("ridgepoint-pairs", 1))
        self.assertEqual(self.manifest["device"], {"vendor": None, "name": "CPU"})
        self.assertIs(self.manifest["reduced"], True)

    def test_only_what_needs_a_gpu_is_skipped(self) -> None:
        skipped = {pair["fix"]: pair["reason"] for pair in self.manifest["skipped"]}
        self.assertEqual(set(skipped), {"graphs", "tf32", "pin-memory", "tune-kernels"})
        for reason in skipped.values():
            self.assertRegex(reason, "CPU|GPU")
        self.assertEqual(len({pair["fix"] for pair in self.manifest["pairs"]}), 10)
        self.assertEqual(self.manifest["failed"], [])

    def test_each_side_has_its_steps_and_times_and_no_kernels(self) -> None:
        files = {"pairs.json"}
        for pair in self.manifest["pairs"]:
            self.assertEqual(self.counts(pair["name"], "ProfilerStep#"), [STEPS, STEPS])
            self.assertEqual(pair["work_ratio"], 4 if pair["fix"] == "larger-batch" else 1)
            for side in ("before", "after"):
                files.add(pair[side])
                self.assertGreater(pair["times"][side]["unprofiled_ms"], 0)
                self.assertGreater(pair["times"][side]["profiled_ms"], 0)
                categories = Counter(event.get("cat") for event in self.events(pair["name"], side))
                self.assertEqual((categories["kernel"], categories["python_function"]), (0, 0))
        self.assertEqual({path.name for path in self.folder.iterdir()}, files)

    def test_no_file_holds_the_environment_a_path_or_the_host(self) -> None:
        for path in self.folder.glob("*.gz"):
            trace = read_trace(path)
            self.assertFalse(trace.get("host_name"))
            self.assertNotRegex(json.dumps(trace), rf"{CANARY}|/\w+/")
        self.assertNotRegex(json.dumps(self.manifest), rf"{CANARY}|/\w+/")

    def test_the_ops_of_each_fault_go_and_those_of_its_fix_come(self) -> None:
        for name, fault, fix in (
            ("fused-attention", "aten::softmax", "aten::scaled_dot_product_attention"),
            ("fused-optimizer", "aten::addcdiv_", "aten::_fused_adamw_"),
            ("quantize", "aten::linear", "aten::_weight_int4pack_mm"),
            ("data-loader", "enumerate(DataLoader)#_Single", "enumerate(DataLoader)#_Multi"),
        ):
            with self.subTest(name):
                self.assertEqual([count > 0 for count in self.counts(name, fault)], [True, False])
                self.assertEqual([count > 0 for count in self.counts(name, fix)], [False, True])
        self.assertEqual(self.counts("compile", "Torch-Compiled Region"), [0, STEPS])
        before, after = self.counts("remove-sync", "aten::item")
        # Three statistics of each of 16 parameters.
        self.assertEqual(before - after, 3 * 16 * STEPS)

    def test_the_shapes_types_and_strides_change(self) -> None:
        types = self.first_inputs("mixed-precision", "aten::mm", "Input type")
        self.assertEqual([side[0] for side in types], ["float", "c10::BFloat16"])
        logits = self.first_inputs("pad-shapes", "aten::cross_entropy_loss", "Input Dims")
        self.assertEqual([side[0][1] % 8 for side in logits], [1, 0])
        rows = self.first_inputs("larger-batch", "aten::linear", "Input Dims")
        self.assertEqual([side[0][0] for side in rows], [1, 4])
        strides = self.first_inputs("channels-last", "aten::conv2d", "Input Strides")
        self.assertEqual([[tensor[1] == 1 for tensor in side[:2]] for side in strides], [[False] * 2, [True] * 2])

    def test_a_recording_is_not_overwritten(self) -> None:
        run = record("--output", self.folder)
        self.assertEqual(run.returncode, 2)
        self.assertIn("already holds a recording", run.stderr)


class Parts(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def test_one_pair_without_shapes(self) -> None:
        run = record("--output", self.folder, "--only", "larger-batch", "--no-shapes")
        self.assertEqual(run.returncode, 0, run.stderr)
        manifest = json.loads((self.folder / "pairs.json").read_text())
        self.assertEqual(([pair["name"] for pair in manifest["pairs"]], manifest["shapes"]), (["larger-batch"], False))
        text = json.dumps(read_trace(self.folder / "larger-batch-before.json.gz"))
        self.assertIn("aten::linear", text)
        self.assertNotIn("Input Dims", text)

    def test_a_failing_pair_and_a_spent_budget_lose_nothing_else(self) -> None:
        good = Pair("good", "tf32", Transformer().reduced(), Transformer().reduced(), "", None)
        broken = replace(good, name="broken", after=replace(Transformer().reduced(), heads=3))
        run = partial(record_pairs, [broken, good], Device(), Recording(STEPS, True, False, True), self.folder)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
            content, late = run(time.monotonic() + 300).content, run(time.monotonic()).content
        self.assertEqual([pair["name"] for pair in content["pairs"]], ["good"])
        self.assertRegex(content["failed"][0]["reason"], "after the change. RuntimeError: ")
        self.assertIn("Traceback", errors.getvalue())
        self.assertEqual(list(self.folder.glob("broken*")), [])
        self.assertEqual([pair["reason"] for pair in late["skipped"]], ["The time budget was spent."] * 2)

    def test_a_process_that_dies_or_hangs_is_a_failure(self) -> None:
        with self.assertRaisesRegex(Failure, "ended with status 7"):
            run_isolated(partial(os._exit, 7), 60, on_gpu=True)
        with self.assertRaisesRegex(Failure, "stopped after"):
            run_isolated(partial(time.sleep, 60), 0.1, on_gpu=False)

    def test_folders_and_the_host_are_removed(self) -> None:
        text = b'{"host_name": "node7", "cat": "kernel", "kernel_file": "/tmp/torchinductor_ada/c4/c4.py", "a": "b/c"'
        write_anonymous(text, self.folder / "trace")
        kept = gzip.decompress((self.folder / "trace").read_bytes())
        self.assertEqual(kept, b'{"host_name": "", "cat": "kernel", "kernel_file": "c4.py", "a": "b/c"')
        self.assertEqual(count_kernels(kept), 1)
        error = OSError("no read/write on '/home/ada/lib/x.so'\nmore")
        self.assertEqual(describe(error), "OSError: no read/write on 'x.so'")
