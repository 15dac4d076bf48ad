import pytest

COPY = 'genrule(name = "a", srcs = glob(["*.in"]), outs = ["a.txt"], cmd = "cat $(SRCS) > $@")\n'


@pytest.fixture
def resident(workspace):
    """A workspace whose commands go to a resident process. //:a joins its *.in files."""
    del workspace.env["PYBUILD_NODAEMON"]
    yield workspace.write({"1.in": "one", "BUILD": COPY})
    workspace.process("shutdown")
