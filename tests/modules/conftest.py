import base64
import functools
import hashlib
import http.server
import io
import json
import os
import tarfile
import threading
from pathlib import Path

import pytest

from pybuild.modules.graph import ModuleGraph


class Site:
    """A workspace, with a registry and archives on a loopback server."""

    def __init__(self, folder, url, requests):
        self.root = folder / "workspace"
        self.served = folder / "served"
        self.cache = folder / "cache"
        self.url = url
        self.requests = requests
        self.read_paths = []
        self.root.mkdir()
        (self.served / "registry").mkdir(parents=True)

    def write(self, relative, content):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    @staticmethod
    def integrity(data):
        return "sha256-" + base64.b64encode(hashlib.sha256(data).digest()).decode()

    def serve(self, name, data):
        """The attributes that name the served file."""
        (self.served / name).write_bytes(data)
        return f'urls = ["{self.url}/{name}"], integrity = "{self.integrity(data)}"'

    def archive(self, name, files):
        """`files` maps a name to its text, or to (tar type, link target)."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
            for path, content in files.items():
                member = tarfile.TarInfo(path)
                if isinstance(content, tuple):
                    member.type, member.linkname = content
                    tar.addfile(member)
                else:
                    member.size = len(content.encode())
                    tar.addfile(member, io.BytesIO(content.encode()))
        return self.serve(name, buffer.getvalue())

    def publish(self, name, version, needs="", **source):
        archive = f"{name}-{version}.tgz"
        self.archive(archive, {"top/version.txt": version + "\n"})
        folder = self.served / "registry/modules" / name / version
        folder.mkdir(parents=True)
        (folder / "MODULE.bazel").write_text(f'module(name = "{name}", version = "{version}")\n{needs}')
        integrity = self.integrity((self.served / archive).read_bytes())
        fields = {"url": f"{self.url}/{archive}", "integrity": integrity, "strip_prefix": "top", **source}
        (folder / "source.json").write_text(json.dumps(fields))
        return folder

    def read(self, path):
        self.read_paths.append(path)
        return Path(path).read_bytes() if Path(path).is_file() else None

    def graph(self, module=None, overrides=None, registries=None):
        if module is not None:
            self.write("MODULE.bazel", module)
        return ModuleGraph(
            str(self.root),
            builtin={"platforms": "/builtin/platforms", "gtest": ""},
            overrides=overrides or {},
            registries=(f"{self.url}/registry",) if registries is None else registries,
            cache_dir=str(self.cache),
            read=self.read,
            list_folder=os.listdir,
            progress=lambda name, done, total: None,
        )

    @staticmethod
    def folder(graph, *names):
        """Follows a chain of apparent names from the main repository."""
        canonical = ""
        for name in names:
            canonical = graph.canonical_name(name, canonical)
            folder = graph.locate(canonical)
        return Path(folder)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *args):
            requests.append(self.path)

        def log_error(self, *args):
            pass

    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Site(tmp_path, f"http://127.0.0.1:{server.server_port}", requests)
        server.shutdown()
