"""Runs a function in a process of its own.

A GPU fault poisons its process, tuned kernels stay cached in it, and a profiler that has run once can go on slowing
launches. None of these may reach the next recording.
"""

import multiprocessing
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any
from typing import TypeVar

Result = TypeVar("Result")

EXIT_SECONDS = 10


class Failure(Exception):
    """The process gave no result. The message says why."""

    # The child's traceback. It holds paths, so it is printed but not stored.
    details = ""


def describe(error: Exception) -> str:
    """One line without folders, because it goes into a manifest that people share."""
    line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: " + re.sub(r"(?<![\w/])/(?:[^\s/]+/)+", "", line)[:300]


def run_isolated(work: Callable[[], Result], seconds: float, on_gpu: bool) -> Result:
    # GPU runtimes and their profilers do not survive a fork. On a CPU, forking saves importing PyTorch each time.
    context = multiprocessing.get_context("spawn") if on_gpu else multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "torch._inductor.config"])
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch, receiver:
        process = context.Process(target=answer, args=(work, sender, scratch))
        process.start()
        sender.close()
        try:
            if not receiver.poll(seconds):
                raise Failure(f"It was stopped after {seconds:.0f} s.")
            outcome: Result | Failure = receiver.recv()
            process.join(EXIT_SECONDS)
        except EOFError:
            process.join(EXIT_SECONDS)
            raise Failure(f"Its process ended with status {process.exitcode}.") from None
        finally:
            if process.is_alive():
                process.kill()
            process.join()
    if isinstance(outcome, Failure):
        print(outcome.details, end="", file=sys.stderr)
        raise outcome
    return outcome


def answer(work: Callable[[], Any], sender: Connection, scratch: str) -> None:
    # TunableOp reads and writes its results in the working folder.
    os.chdir(scratch)
    try:
        sender.send(work())
    except Failure as failure:
        sender.send(failure)
    except Exception as error:
        unexpected = Failure(describe(error))
        unexpected.details = traceback.format_exc()
        sender.send(unexpected)
