"""`selftest` provides Debian's packages without changing the system. apt reads a repository in a folder."""

import hashlib
import os
import subprocess
from pathlib import Path

import debian_packages


def add_package(repository, name, path, script, depends=""):
    root = repository / name
    control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\n{depends}"
    for file, text in ("DEBIAN/control", control), (path, f"#!/bin/sh\n{script}\n"):
        (root / file).parent.mkdir(parents=True)
        (root / file).write_text(text)
        (root / file).chmod(0o755)
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", root], check=True, capture_output=True)
    with open(repository / "Packages", "a") as index:
        archive = root.with_suffix(".deb")
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        index.write(
            f"{control}Filename: {archive.name}\nSize: {archive.stat().st_size}\nSHA256: {digest}\n\n"
        )


def test_a_missing_package_is_in_usr_for_one_command_only(tmp_path, monkeypatch):
    repository, name = tmp_path / "repository", "pybuild-test-outer"
    add_package(repository, "pybuild-test-inner", "bin/pybuild-test-inner", "id -u")
    add_package(repository, name, f"usr/bin/{name}", "pybuild-test-inner", "Depends: pybuild-test-inner\n")
    (tmp_path / "sources.list").write_text(f"deb [trusted=yes] copy:{repository} ./")
    (tmp_path / "apt.conf").write_text(f"""
        Dir::Etc::SourceList "{tmp_path}/sources.list"; Dir::Etc::SourceParts "-";
        APT::Update::Post-Invoke {{ "touch {tmp_path}/hook"; }};
    """)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))

    folder = debian_packages.unpacked([name], tmp_path / "home")
    said = subprocess.check_output([*debian_packages.laid_over_usr(folder), f"/usr/bin/{name}"], text=True)
    assert said == f"{os.getuid()}\n"
    assert debian_packages.missing_of(["dpkg", name]) == [name]
    assert not Path("/usr/bin", name).exists() and not (tmp_path / "hook").exists()
    repository.rename(tmp_path / "offline")
    assert debian_packages.unpacked([name], tmp_path / "home") == folder
