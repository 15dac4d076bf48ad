"""Runs shellcheck on every shell script of the checkout, known by its name or its first line."""

import re
import subprocess
import sys
from pathlib import Path

from programs import program

CHECKOUT = Path(__file__).resolve().parent.parent


def is_script(path):
    with open(path, "rb") as file:
        return path.suffix in (".sh", ".bash") or re.match(rb"#!.*\b(ba|da)?sh\b", file.readline(100))


def main():
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0")
    scripts = [name for name in names if (CHECKOUT / name).is_file() and is_script(CHECKOUT / name)]
    assert "pybuildw" in scripts
    return subprocess.call([program("shellcheck"), *sys.argv[1:], *scripts], cwd=CHECKOUT)


if __name__ == "__main__":
    sys.exit(main())
