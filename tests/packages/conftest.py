import os

import pytest
from packages.indexes import Channels, Index, keep_packages_private
from remote import servers


@pytest.fixture
def channels(tmp_path):
    return Channels(tmp_path / "channels")


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path / "index")


@pytest.fixture
def make_user(make_workspace, channels, index):
    """Makes workspaces that know only the test's channels and index."""

    def make(name="workspace", home="home", **options):
        workspace = make_workspace(name, home)
        workspace.store = keep_packages_private(workspace, **options)
        workspace.env = {name: value for name, value in workspace.env.items() if not name.startswith("PIP_")}
        workspace.env["CONDA_CHANNEL_ALIAS"] = channels.folder.as_uri()
        workspace.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index.folder.as_uri()}
        return workspace

    return make


@pytest.fixture
def user(make_user):
    return make_user()


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    """The flags for building on a real remote executor."""
    with servers.Casd(tmp_path_factory.mktemp("casd")) as server:
        yield [f"--remote_executor={server.url}"]
