"""Conda channels behind a server that wants a login, and fails now and then."""

import base64
import http.server
import json
import threading

import pytest
from packages.test_lock import ask

PASSWORD = "open-sesame"
AUTHORIZATION = "Basic " + base64.b64encode(f"ci:{PASSWORD}".encode()).decode()


@pytest.fixture
def mirror(channels):
    """Its address. The first request for each file that it has gets 503, or for a package 429."""
    channels.add("app", depends=["base"])
    channels.add("base", channel="team")
    asked = set()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=channels.folder)

        def send_head(self):
            if self.headers["Authorization"] != AUTHORIZATION:
                return self.send_error(401)
            if self.path not in asked and self.path.endswith(
                ("conda-forge/noarch/repodata.json", ".tar.bz2")
            ):
                asked.add(self.path)
                return self.send_error(503 if self.path.endswith(".json") else 429)
            return super().send_head()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("source", ["url", "netrc", "helper"])
def test_the_index_and_the_packages_get_the_login(user, mirror, source):
    ask(user, "app", more='channels = ["conda-forge", "team"]')
    user.env["CONDA_CHANNEL_ALIAS"] = (
        f"http://ci:{PASSWORD}@{mirror}" if source == "url" else f"http://{mirror}"
    )
    if source == "netrc":
        (user.home / ".netrc").write_text(f"machine 127.0.0.1 login ci password {PASSWORD}")
    elif source == "helper":
        answer = json.dumps({"headers": {"Authorization": [AUTHORIZATION]}})
        user.write(
            {"helper": f"#!/bin/sh\necho '{answer}'", ".pybuildrc": "common --credential_helper=./helper"}
        )
    user.pybuild("lock")
    user.build()
    assert user.read("o") == "1.0"


def test_a_wrong_password_is_not_shown(user, mirror):
    user.env["CONDA_CHANNEL_ALIAS"] = f"http://ci:not-{PASSWORD}@{mirror}"
    said = ask(user, "app").pybuild("lock", code=36).err
    assert "401" in said and PASSWORD not in said
