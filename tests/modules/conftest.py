import base64
import contextlib
import functools
import hashlib
import http.server
import io
import itertools
import json
import tarfile
import threading
from pathlib import Path

import pytest

from pybuild.engine.files import Files, Watcher
from pybuild.engine.memo import Engine
from pybuild.events import Events
from pybuild.loading.loader import Loader
from pybuild.repositories.catalog import Repositories, RepositoryOptions
from pybuild.starlark.interpreter import Interpreter


class Graph:
    """The module graph of a new process, and a way to fetch its repositories."""

    def __init__(self, site, options):
        engine, events = Engine(threading.Event()), Events()
        events.warning = site.warnings.append
        files, interpreter = Files(engine, Watcher(), ()), Interpreter(events.printed)
        self._repositories = Repositories(
            str(site.root), engine, files, events, interpreter, lambda label: engine.get(loader.module, label)
        )
        loader = Loader(engine, self._repositories, interpreter)
        self._repositories.configure(options)
        self.locate("")

    def locate(self, canonical):
        return self._repositories.get(canonical).root

    def registered(self, defining=""):
        found = (self.toolchains(defining, position) for position in itertools.count())
        return [
            each for group in itertools.takewhile(lambda group: group is not None, found) for each in group
        ]

    def __getattr__(self, name):
        return getattr(self._repositories.modules(), name)


class Site:
    """A workspace, with a registry and archives on a loopback server."""

    def __init__(self, folder, url):
        self.root = folder / "site"
        self.served = folder / "served"
        self.cache = folder / "cache"
        self.url = url
        self.requests = []
        # Sees each request first, and says whether it has answered it.
        self.intercept = lambda handler: False
        self.warnings = []
        self.root.mkdir(parents=True)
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

    def graph(self, module=None, overrides=None, registries=None, **options):
        if module is not None:
            self.write("MODULE.bazel", module)
        registries = (f"{self.url}/registry",) if registries is None else registries
        overrides = tuple((overrides or {}).items())
        return Graph(self, RepositoryOptions(str(self.cache), None, overrides, registries, **options))

    @staticmethod
    def folder(graph, *names):
        """Follows a chain of apparent names from the main repository."""
        canonical = ""
        for name in names:
            canonical = graph.canonical_name(name, canonical)
            folder = graph.locate(canonical)
        return Path(folder)


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.site.requests.append(self.path)
        if not self.server.site.intercept(self):
            super().do_GET()

    def log_message(self, *args):
        pass


@pytest.fixture
def make_site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user_cache"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with contextlib.ExitStack() as servers:

        def make(name=""):
            handler = functools.partial(Handler, directory=tmp_path / name / "served")
            server = servers.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
            server.site = Site(tmp_path / name, f"http://127.0.0.1:{server.server_port}")
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            servers.callback(server.shutdown)
            return server.site

        yield make


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def workspace(site, make_workspace):
    """Made after the site, so that it has the site's variables."""
    return make_workspace()
