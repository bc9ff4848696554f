"""Runs the `ridgepoint` command that was installed with this module."""

from __future__ import annotations

import importlib.metadata
import subprocess


class AnalysisError(Exception):
    """The command gave no report. The message says why."""


def find_command() -> str:
    # The path may lead to another release, or to none.
    for file in importlib.metadata.files("ridgepoint") or []:
        if file.name in ("ridgepoint", "ridgepoint.exe"):
            return str(file.locate())
    raise AnalysisError("The ridgepoint command is missing from this installation. Install the wheel again.")


def run(arguments: list[str]) -> str:
    """Returns what the command writes to standard output."""
    done = subprocess.run([find_command(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        message = done.stderr.strip().removeprefix("error: ")
        raise AnalysisError(message or f"The command stopped with status {done.returncode}.")
    return done.stdout
