"""`python -m ridgepoint`, for an environment whose programs are not on the path."""

import os
import sys

from ridgepoint._command import find_command

command = find_command()
os.execv(command, [command, *sys.argv[1:]])
