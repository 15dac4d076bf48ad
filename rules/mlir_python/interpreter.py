"""Becomes a plain Python that has this program's `sys.path`."""

import os
import sys

os.execv(sys.executable, [sys.executable, *(["-P"] if sys.version_info >= (3, 11) else []), *sys.argv[1:]])
