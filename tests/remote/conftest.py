import contextlib
import dataclasses
import uuid

import pytest
from remote import servers
from remote.faults import GrpcProxy

from pybuild.remote.client import Remote
from pybuild.remote.options import RemoteOptions
from pybuild.spawn import Input, Spawn
from pybuild.store.content import ActionResult, blob_of_bytes


@pytest.fixture(scope="session")
def casd(tmp_path_factory):
    with servers.Casd(tmp_path_factory.mktemp("casd")) as server:
        yield server


@pytest.fixture(scope="session")
def buildgrid(tmp_path_factory):
    with servers.BuildGrid(tmp_path_factory.mktemp("buildgrid")) as server:
        yield server


@pytest.fixture(scope="session")
def nginx(tmp_path_factory):
    with servers.Nginx(tmp_path_factory.mktemp("nginx")) as server:
        yield server


@pytest.fixture(params=["casd", "buildgrid", "nginx"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["casd", "nginx"])
def protocol(request):
    """One server for each protocol."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(casd):
    with GrpcProxy(casd) as proxy:
        yield proxy


class Machine:
    """A client with folders of its own."""

    def __init__(self, folder, options):
        self.root = folder / "root"
        self.warnings = []
        self.remote = Remote(options, str(self.root), str(folder / "state"), self.warnings.append)

    def write(self, path, data, executable=False):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        return blob_of_bytes(data, executable)

    def input(self, path, data, executable=False):
        return {path: Input(self.write(path, data, executable), str(self.root / path))}

    def lookup(self, spawn):
        hit = self.remote.lookup(spawn, "index")
        return hit.result if hit else None

    def share(self, spawn, data):
        """Uploads `data` as the spawn's one output, and ends the command."""
        result = ActionResult({"out": self.write("out", data)}, b"", 0.0)
        self.remote.upload(spawn, result)
        self.remote.close()
        return result


@pytest.fixture
def machine(tmp_path):
    """Makes a machine whose cache is a server or a proxy, or whose flags are just those given."""
    with contextlib.ExitStack() as stack:

        def make(cache=None, **flags):
            if cache:
                flags = {
                    "remote_cache": cache.url,
                    "remote_instance_name": getattr(cache, "instance", ""),
                } | flags
            made = Machine(tmp_path / uuid.uuid4().hex, RemoteOptions(**flags))
            stack.callback(made.remote.close)
            return made

        yield make


@pytest.fixture
def spawn():
    """Makes spawns that no other test shares."""
    base = Spawn(("true",), {"PATH": "/usr/bin:/bin", "TEST": uuid.uuid4().hex}, {}, output_files=("out",))

    def make(script="true", **fields):
        return dataclasses.replace(base, **{"argv": ("sh", "-c", script)} | fields)

    return make
