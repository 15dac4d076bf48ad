"""`./pybuildw selftest`: provides what the tests need, and runs pytest with the same arguments."""

import argparse
import os
import subprocess
import sys

import debian_packages

from pybuild.repositories.toolchain.repositories import NAMES, USUAL


def main(arguments):
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-m", dest="marks")
    marks = parser.parse_known_args(arguments)[0].marks
    # One more than CI has cores, since tests also wait for the disk, servers and downloads.
    command = [sys.executable, "-m", "pytest", "-n", "3", *arguments]
    # A machine with a GPU may have no network, and those tests need nothing of the others'.
    if marks != "gpu":
        # Into the user's own cache, where they serve builds too. The tests can only read it.
        names = USUAL if marks == "quick" else NAMES
        if code := subprocess.call([sys.executable, "-P", "-m", "pybuild", "toolchain", "fetch", *names]):
            sys.exit(code)
        command = debian_packages.providing(command)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
