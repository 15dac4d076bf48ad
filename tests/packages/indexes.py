"""A conda channel and a package index in folders, with tiny packages that the tests make."""

import hashlib
import io
import json
import tarfile
import zipfile

from harness import CHECKOUT, TOOLCHAINS

from pybuild.repositories.conda.package import host_platform
from pybuild.repositories.toolchain.pins import default_pin_file, read_pins

PLACEHOLDER = "/build/" + "placehold_" * 24


def _tar(files, compression):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for path, data in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(data), 0o755 if path.startswith("bin/") else 0o644
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _encoded(files):
    return {path: data if isinstance(data, bytes) else data.encode() for path, data in files.items()}


class Channels:
    def __init__(self, folder):
        self.folder = folder
        self._records = {}

    def add(self, name, version="1.0", files=None, depends=(), channel="conda-forge"):
        files = _encoded(files or {f"share/{name}.txt": version})
        record = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": depends}
        paths = [{"_path": path, "path_type": "hardlink"} for path in files]
        for entry, data in zip(paths, files.values(), strict=True):
            entry["sha256"] = hashlib.sha256(data).hexdigest()
            if PLACEHOLDER.encode() in data:
                entry |= {
                    "prefix_placeholder": PLACEHOLDER,
                    "file_mode": "binary" if b"\0" in data else "text",
                }
        info = {"info/paths.json": json.dumps({"paths": paths}), "info/index.json": json.dumps(record)}
        data = _tar(files | _encoded(info), "bz2")
        record |= {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data), "subdir": "noarch"}

        path = self.folder / channel / "noarch" / f"{name}-{version}-0.tar.bz2"
        self._records.setdefault(channel, {})[path.name] = record
        for platform, records in ("noarch", self._records[channel]), (host_platform(), {}):
            (self.folder / channel / platform).mkdir(parents=True, exist_ok=True)
            index = {"info": {"subdir": platform}, "packages": records}
            (self.folder / channel / platform / "repodata.json").write_text(json.dumps(index))
        path.write_bytes(data)
        return path


class Index:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def wheel(self, name, version="1.0", files=None, metadata="", entry_points="", tag="py3-none-any"):
        """Gives its line for a requirements file."""
        stem = f"{name.replace('-', '_')}-{version}"
        headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files = (files or {f"{name.replace('-', '_')}.py": f"VERSION = '{version}'"}) | {
            f"{stem}.dist-info/METADATA": f"{headers}{metadata}\n",
            f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{stem}.dist-info/entry_points.txt": entry_points,
        }
        files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, text in files.items():
                member = zipfile.ZipInfo(path)
                member.external_attr = (0o100755 if "/scripts/" in path else 0o100644) << 16
                archive.writestr(member, text)
        return self._publish(name, version, f"{stem}-{tag}.whl", buffer.getvalue())

    def source(self, name, files):
        data = _tar({f"{name}-1.0/{path}": data for path, data in _encoded(files).items()}, "gz")
        return self._publish(name, "1.0", f"{name}-1.0.tar.gz", data)

    def _publish(self, name, version, file, data):
        page = self.folder / name / "index.html"
        page.parent.mkdir(exist_ok=True)
        (page.parent / file).write_bytes(data)
        digest = hashlib.sha256(data).hexdigest()
        with page.open("a") as html:
            html.write(f'<a href="{file}#sha256={digest}">{file}</a>\n')
        return f"{name}=={version} \\\n    --hash=sha256:{digest}\n"


def keep_packages_private(workspace, toolchains=("llvm", "python", "pkgconf")):
    """Gives it a store of its own, with only these toolchains of the real one."""
    store = workspace.home / ".cache/pybuild/toolchains"
    if store.is_symlink():
        workspace.pybuild("toolchain", "fetch", *toolchains)
        store.unlink()
        store.mkdir()
        pins = read_pins(default_pin_file(f"{CHECKOUT}/rules"))[host_platform()]
        for identity in (pins[name].identity for name in toolchains):
            (store / identity).symlink_to(TOOLCHAINS / identity)
    return store
