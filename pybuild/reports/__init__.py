"""The parts of pybuild's HTML pages. A page is one file, with no script and no request."""
