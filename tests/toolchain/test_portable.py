"""No pinned program looks in the folder of the machine that built it."""

import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme
from isolation import FOLDER

from pybuild.repositories.catalog import RULES_DIR
from pybuild.repositories.conda.package import host_platform
from pybuild.repositories.conda.portable.files import make_portable
from pybuild.repositories.conda.unpacked import PackagedFile, files_of
from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.toolchain.pins import default_pin_file, read_pins
from pybuild.repositories.toolchain.repositories import provide

PLACEHOLDER = "/home/conda/build/" + "_placehold" * 9


def toolchain(name):
    return Path(provide(name, RULES_DIR, Fetching(RepositoryOptions(str(FOLDER)))).root).resolve()


def output(*command, **options):
    return subprocess.check_output(command, text=True, **{"env": {"PATH": os.defpath}} | options).strip()


def test_no_file_still_has_its_placeholder():
    toolchain("python")
    checked = set()
    for name, pin in read_pins(default_pin_file(RULES_DIR))[host_platform()].items():
        prefix = Path(pin.environment(name).installation(str(FOLDER)).path).resolve()
        for package in pin.packages if prefix.exists() else ():
            for file in files_of(prefix.parent / "packages" / package.sha256, ""):
                path = prefix / file.path.replace("python-scripts/", "bin/")
                if file.placeholder and path.exists():
                    content = path.read_bytes()
                    assert file.placeholder.encode() not in content, f"@{name}: {file.path}"
                    assert b"/home/conda/" not in content, f"@{name}: {file.path}"
                    checked.add(file.path)
    assert "lib/libcrypto.so.3" in checked


def test_a_placeholder_that_its_package_does_not_list_is_found():
    assert b"/home/conda/" not in next(toolchain("llvm").glob("bin/*-gnu-ld.bfd")).read_bytes()


@pytest.mark.parametrize("sandbox", ["", "plain"])
def test_python_finds_its_own_files_with_nothing_of_the_host(workspace, sandbox):
    workspace.write(
        {
            "facts.py": """
                import datetime, os, sys, sysconfig, zoneinfo
                print(datetime.datetime(2020, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")).utcoffset())
                for name, file in ("INCLUDEPY", "Python.h"), ("LIBDIR", "libssl.so"), ("LIBPL", "Makefile"):
                    folder = sysconfig.get_config_var(name)
                    print(folder.startswith(sys.base_prefix), file in os.listdir(folder))
                print("-rpath," in sysconfig.get_config_var("LDSHARED"))
            """,
            "BUILD": """
                py_binary(name = "facts", srcs = ["facts.py"])
                genrule(
                    name = "said",
                    outs = ["said.txt"],
                    cmd = "$(location :facts) > $@",
                    tags = ["host-independent"],
                    tools = [":facts"],
                )
            """,
        }
    )
    result = workspace.build("//:said", env={"PYBUILD_SANDBOX": sandbox})
    assert workspace.read("said.txt").split() == ["2:00:00", *["True"] * 6, "False"]
    assert not any(entry.get("neededHost") for entry in result.log)


def test_curses_reads_the_systems_terminals():
    python = toolchain("python")
    code = "import curses; curses.setupterm('xterm-256color'); print(curses.tigetnum('colors'))"
    assert output(python / "bin/python3", "-c", code) == "256"
    assert not (python / "share/terminfo").exists()


def test_scripts_and_tcl_find_their_own_folder(tmp_path):
    python, cmake = toolchain("python"), toolchain("cmake")
    assert f"-isystem {python}/include" in output(python / "bin/python3-config", "--cflags")
    assert "join(a, *p)" in output(python / "bin/pydoc3", "os.path.join")
    assert output(python / "bin/tclsh", input="puts [info library]").startswith(f"{python}/lib/tcl")
    (tmp_path / "link").symlink_to(cmake / "bin/curl-config")
    assert output(tmp_path / "link", "--prefix") == str(cmake)


def test_patchelf_loads_the_libraries_that_it_was_pinned_with():
    patchelf = toolchain("patchelf")
    assert f"libstdc++.so.6 => {patchelf}/" in output("ldd", patchelf / "bin/patchelf")


@pytest.mark.parametrize(
    ("path", "text", "command"),
    [
        ("bin/bare", "#!/bin/sh\n# It's bare.\necho @/lib", "./bin/bare"),
        ("bin/single", "#!/bin/sh\necho '@/lib'", "./bin/single"),
        ("lib/a/double", '#!/usr/bin/env bash\n: "\'"; echo "@/lib"; : "\'"', "./lib/a/double"),
        ("lib/a/b.cmake", 'message("@/lib")', "{cmake}/bin/cmake -P lib/a/b.cmake 2>&1"),
        ("lib/a/b.pth", "@/lib", "{python}/bin/python3 -c '{site}'"),
    ],
)
def test_a_text_file_names_the_folder_that_it_was_moved_to(tmp_path, path, text, command):
    file = tmp_path / "old" / path
    (tmp_path / "old/lib/a").mkdir(parents=True)
    file.parent.mkdir(exist_ok=True)
    file.write_text(text.replace("@", PLACEHOLDER) + "\n")
    file.chmod(0o755)
    make_portable(tmp_path / "old", [PackagedFile(path, PLACEHOLDER, is_binary=False)])
    prefix = (tmp_path / "old").rename(tmp_path / "it's  new")
    site = 'import site, sys; site.addsitedir("lib/a"); print(sys.path[-1])'
    command = command.format(cmake=toolchain("cmake"), python=toolchain("python"), site=site)
    assert os.path.normpath(output("sh", "-c", command, cwd=prefix)) == f"{prefix}/lib"


def test_a_path_that_does_not_fit_is_an_error(tmp_path):
    (tmp_path / "libx.so").write_bytes(b"/short/ssl/cert.pem\0next\0")
    with pytest.raises(ValueError, match=r"libx\.so has no room for the path /etc/ssl"):
        make_portable(tmp_path, [PackagedFile("libx.so", "/short", is_binary=True)])


class Company:
    """A server on this machine, whose certificate is of an authority that no one else knows."""

    def __init__(self, folder, url, authority):
        self.folder, self.url, self._authority = folder, url, authority
        (folder / "etc").mkdir()

    def put(self, path):
        """A path that ends in / is a folder of certificates that are named by their hash."""
        pem = self._authority.cert_pem.bytes()
        if path.endswith("/"):
            path += output(toolchain("python") / "bin/openssl", "x509", "-noout", "-hash", input=pem.decode())
            path += ".0"
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(pem)

    def run(self, *command, **env):
        """With its etc/ as /etc."""
        script = 'mount --bind etc /etc && exec "$@"'
        command = ["unshare", "-rm", "sh", "-c", script, "sh", *command]
        return output(*command, cwd=self.folder, env={"PATH": os.defpath, **env})

    def is_trusted_by_python(self, **env):
        code = (
            "import ssl, sys, urllib.request\n"
            "try: urllib.request.urlopen(sys.argv[1]); print(any(ssl.get_default_verify_paths()[:2]))\n"
            "except OSError as error: assert 'CERTIFICATE_VERIFY_FAILED' in str(error); print(None)"
        )
        said = self.run(toolchain("python") / "bin/python3", "-c", code, self.url, **env)
        return {"True": True, "None": False}[said]


@pytest.fixture
def company(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield Company(tmp_path, f"https://127.0.0.1:{server.server_port}/", authority)
        server.shutdown()


@pytest.mark.parametrize(
    "place",
    [
        "ssl/certs/ca-certificates.crt",
        "ssl/certs/",
        "ssl/cert.pem",
        "pki/tls/certs/ca-bundle.crt",
        "pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    ],
)
def test_python_trusts_the_systems_authorities(company, place):
    company.put(f"etc/{place}")
    assert company.is_trusted_by_python()


def test_variables_take_the_place_of_the_systems_authorities(company):
    company.put("own.pem")
    company.put("own/")
    assert not company.is_trusted_by_python()
    assert company.is_trusted_by_python(SSL_CERT_FILE="own.pem")
    assert company.is_trusted_by_python(SSL_CERT_DIR="own")
    company.put("etc/pki/tls/certs/ca-bundle.crt")
    assert not company.is_trusted_by_python(SSL_CERT_FILE="/dev/null")


def test_the_systems_openssl_cnf_is_not_read(company):
    company.put("etc/ssl/certs/ca-certificates.crt")
    # With only that provider, there would be no cipher.
    settings = "openssl_conf = a\n[a]\nproviders = b\n[b]\nnull = c\n[c]\nactivate = 1\n"
    (company.folder / "etc/ssl/openssl.cnf").write_text(settings)
    assert company.is_trusted_by_python()


def test_cmake_trusts_the_systems_authorities(company):
    script = f"file(DOWNLOAD {company.url} TLS_VERIFY ON STATUS status)\nmessage(STATUS ${{status}})"
    (company.folder / "get.cmake").write_text(script)
    command = toolchain("cmake") / "bin/cmake", "-P", "get.cmake"
    assert "No error" not in company.run(*command)
    company.put("own.pem")
    assert "No error" in company.run(*command, SSL_CERT_FILE="own.pem")
    company.put("etc/ssl/certs/ca-certificates.crt")
    assert "No error" in company.run(*command)
