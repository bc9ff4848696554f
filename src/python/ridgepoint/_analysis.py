"""Analyses a trace, and holds its report."""

from __future__ import annotations

import html
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ridgepoint._command import run

NOTEBOOK_HEIGHT = 760


@dataclass(frozen=True, repr=False)
class Report:
    """A report in each of its forms. A notebook shows it as a page, and a terminal as the brief."""

    markdown: str
    html: str
    brief: str
    json: str

    @property
    def data(self) -> dict[str, Any]:
        """Every figure: the JSON export, parsed."""
        parsed: dict[str, Any] = json.loads(self.json)
        return parsed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the form that the file's suffix names."""
        forms = {".md": self.markdown, ".html": self.html, ".json": self.json}
        file = Path(path)
        if file.suffix not in forms:
            raise ValueError(f"{file} must end with one of {', '.join(forms)}.")
        file.write_bytes(forms[file.suffix].encode())

    def __repr__(self) -> str:
        return self.brief

    def _repr_html_(self) -> str:
        # A frame keeps the two pages' styles apart. Without a base, its links would lead to the notebook's address.
        page = html.escape(self.html.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = f"width: 100%; height: {NOTEBOOK_HEIGHT}px; border: 0"
        return f'<iframe title="Ridgepoint report" sandbox srcdoc="{page}" style="{style}"></iframe>'


def analyze(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    against: str | os.PathLike[str] | None = None,
    since: str | os.PathLike[str] | None = None,
    device: str | os.PathLike[str] | None = None,
    project: str | os.PathLike[str] | None = None,
    gpu: int | None = None,
    rank: int | None = None,
    step: int | None = None,
    model: str | None = None,
    batch: int | None = None,
    seq_len: int | None = None,
    remove_names: bool = False,
) -> Report:
    """Analyses a trace, with any `more` files or folders that go with it.

    Each option is that of `ridgepoint analyze` with the same name. Raises `AnalysisError` if there is no report.
    """
    paths = {"against": against, "since": since, "device": device, "project": project}
    values = {"gpu": gpu, "rank": rank, "step": step, "model": model, "batch": batch, "seq-len": seq_len}
    arguments = ["analyze", "--format=python"]
    arguments += [f"--{name}={Path(value).expanduser()}" for name, value in paths.items() if value is not None]
    arguments += [f"--{name}={value}" for name, value in values.items() if value is not None]
    if remove_names:
        arguments.append("--remove-names")
    files = [str(Path(file).expanduser()) for file in (path, *more)]
    return Report(**json.loads(run([*arguments, "--", *files])))
