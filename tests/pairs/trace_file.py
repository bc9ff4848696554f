"""Works on a trace as text, because the profiler does not always write valid JSON."""

import gzip
import re
from pathlib import Path

HOST_NAME = re.compile(rb'("host_name":\s*")[^"]*')
# The export's own path, and that of each of Inductor's kernels, whose folder is named after the user.
FOLDERS = re.compile(rb'("(?:traceName|kernel_file)":\s*")[^"]*/')
KERNEL = re.compile(rb'"cat":\s*"kernel"')


def count_kernels(text: bytes) -> int:
    return len(KERNEL.findall(text))


def write_anonymous(text: bytes, path: Path) -> None:
    path.write_bytes(gzip.compress(FOLDERS.sub(rb"\1", HOST_NAME.sub(rb"\1", text)), compresslevel=6))
