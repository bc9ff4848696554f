"""`ridgepoint.profile`, on the CPU."""

import contextlib
import gzip
import json
import tempfile
import unittest

import ridgepoint
import torch


def product(size):
    torch.mm(torch.ones(size, size), torch.ones(size, size))


def events(recording):
    with gzip.open(recording.path) as file:
        return json.load(file)["traceEvents"]


def product_sizes(recording):
    return sorted(event["args"]["Input Dims"][0][0] for event in events(recording) if event["name"] == "aten::mm")


class RecordingTest(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def test_a_block_without_steps_is_recorded_with_shapes_and_stacks(self):
        with ridgepoint.profile() as first:
            product(3)
        with ridgepoint.profile() as second:
            product(4)
        self.assertEqual((product_sizes(first), product_sizes(second)), ([3], [4]))
        self.assertTrue(any(event["name"].endswith(": product") for event in events(first)))

    def test_only_the_chosen_steps_are_recorded_and_marked(self):
        with ridgepoint.profile("runs/a.json.gz", skip=2, steps=3) as recording:
            for size in range(1, 9):
                product(size)
                recording.step()
        self.assertEqual(product_sizes(recording), [3, 4, 5])
        marks = sorted(event["name"] for event in events(recording) if event["name"].startswith("ProfilerStep"))
        self.assertEqual(marks, ["ProfilerStep#2", "ProfilerStep#3", "ProfilerStep#4"])

    def test_a_block_that_ends_before_its_first_recorded_step_says_so(self):
        with ridgepoint.profile(skip=4) as recording:
            product(2)
        with self.assertRaisesRegex(ridgepoint.AnalysisError, "more steps than `skip`"):
            recording.report()

    def test_what_ran_before_an_error_is_kept(self):
        with self.assertRaises(KeyError), ridgepoint.profile() as recording:
            product(6)
            raise KeyError
        self.assertEqual(product_sizes(recording), [6])
