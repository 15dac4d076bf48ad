"""Becomes a plain Python that has this program's `sys.path`."""

import os
import sys

os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
