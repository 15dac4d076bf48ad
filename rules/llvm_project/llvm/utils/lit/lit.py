"""Starts lit, under the file name that BUILD files give as `main`."""

import os
import sys

# Before Python 3.11 this folder is searched first, where this file would hide the package.
sys.path = [
    each for each in sys.path if os.path.realpath(each) != os.path.dirname(os.path.realpath(__file__))
]

if __name__ == "__main__":
    from lit.main import main

    main()
