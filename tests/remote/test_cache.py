"""The client against each real cache."""

import os
import stat

import pytest

from pybuild.remote.messages import reapi
from pybuild.spawn import Input
from pybuild.store.content import ActionResult, Link, Tree, blob_of_bytes
from pybuild.store.installation import Installation
from pybuild.store.seal import survey

# Over the 4 MiB that a gRPC message may hold.
LARGE = 5 << 20


def test_every_kind_of_output_crosses_machines(server, machine, spawn):
    first, second = machine(server), machine(server)
    large = os.urandom(LARGE)
    tree = Tree(
        (
            ("a b/é", first.write("o/tree/a b/é", b"same")),
            ("a-link", Link("empty")),
            ("copy/é", first.write("o/tree/copy/é", b"same")),
            ("empty", first.write("o/tree/empty", b"")),
        )
    )
    outputs = {
        "o/tool": first.write("o/tool", large, executable=True),
        "o/empty": first.write("o/empty", b""),
        "o/link": Link("tool"),
        "o/tree": tree,
        "o/bare": Tree(()),
    }
    action = spawn(
        output_files=("o/tool", "o/empty"), output_links=("o/link",), output_dirs=("o/tree", "o/bare")
    )
    result = ActionResult(outputs, b"warning\n\xff", 1.5)
    assert first.lookup(action) is None
    first.remote.upload(action, result)
    first.remote.close()

    assert second.lookup(action) == result
    assert not second.root.exists()
    second.root.mkdir(parents=True)
    (second.root / "o").symlink_to(first.root)
    assert second.remote.download(outputs) == []
    out = second.root / "o"
    assert sorted(os.listdir(out)) == ["bare", "empty", "link", "tool", "tree"]
    assert (out / "link").read_bytes() == large
    assert stat.S_IMODE((out / "tool").stat().st_mode) == 0o555
    assert (out / "tree/a b/é").read_bytes() == (out / "tree/copy/é").read_bytes() == b"same"
    assert (out / "tree/a-link").read_bytes() == b""
    assert first.warnings + second.warnings == []


@pytest.mark.parametrize("size", [100, LARGE])
@pytest.mark.parametrize("damage", ["evict", "truncate", "alter"])
def test_a_bad_blob_is_never_written_and_is_replaced(server, machine, spawn, size, damage):
    data = os.urandom(size)
    result = machine(server).share(spawn(), data)
    file = server.blob_file(result.outputs["out"].sha256)
    file.unlink()
    if damage != "evict":
        file.write_bytes(data[:-1] if damage == "truncate" else data[::-1])

    second = machine(server, remote_retries=1)
    assert second.remote.download(result.outputs) == ["out"]
    assert list(second.root.glob("*")) == []
    second.share(spawn(), data)
    assert second.warnings == []
    # The gRPC servers drop an upload of what they think they have; no client can make them replace it.
    if server.scheme == "http" or damage == "evict":
        assert machine(server).remote.download(result.outputs) == []


def test_a_folder_with_a_lost_file_is_not_written_at_all(nginx, machine, spawn):
    client = machine(nginx)
    kept = machine(nginx).share(spawn(), b"kept").outputs["out"]
    tree = Tree((("kept", kept), ("lost", blob_of_bytes(os.urandom(8)))))
    assert client.remote.download({"tree": tree, "file": kept}) == ["tree"]
    assert os.listdir(client.root) == ["file"]


@pytest.mark.parametrize("size", [100, LARGE])
def test_an_output_that_changed_is_not_uploaded(server, machine, spawn, size):
    first = machine(server)
    first.write("out", os.urandom(size))
    blob = blob_of_bytes(os.urandom(size))
    first.remote.upload(spawn(), ActionResult({"out": blob}, b"", 0.0))
    first.remote.close()
    assert machine(server).lookup(spawn()) is None
    assert not list(server.folder.rglob(f"*{blob.sha256[8:]}*"))
    assert first.warnings == []


def test_the_key_holds_all_that_can_change_a_result_and_nothing_else(nginx, machine, spawn, tmp_path):
    def toolchain(folder, text, identity="1" * 64, relocatable=True):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "cc").write_text(text)
        survey(str(tmp_path / folder)).save(str(tmp_path / folder))
        return (Installation("llvm", identity, str(tmp_path / folder), relocatable),)

    def source(data, origin="/here/a.c", executable=False):
        return Input(blob_of_bytes(data, executable), origin)

    base = {
        "inputs": {"a.c": source(b"a"), "b.c": source(b"b")},
        "installations": toolchain("here", "cc"),
        "env": spawn().env,
    }
    result = machine(nginx).share(spawn(**base), b"object")
    elsewhere = spawn(
        inputs={"b.c": source(b"b", "/there/b.c"), "a.c": source(b"a", "/there/a.c")},
        installations=toolchain("there", "cc"),
        env=dict(reversed(spawn().env.items())),
    )
    client = machine(nginx, remote_header=("authorization=secret",))
    assert client.lookup(elsewhere) == result
    for change in [
        {"argv": ("false",)},
        {"env": spawn().env | {"LANG": "C"}},
        {"inputs": base["inputs"] | {"a.c": source(b"edited")}},
        {"inputs": base["inputs"] | {"a.c": source(b"a", executable=True)}},
        {"installations": toolchain("newer", "cc 2", "2" * 64)},
        {"installations": toolchain("system", "cc", relocatable=False)},
        {"output_files": ("out", "more")},
        {"output_files": (), "output_links": ("out",)},
        {"output_dirs": ("more",)},
        {"cwd": "below"},
        {"empty_dirs": ("bare",)},
        {"timeout": 5.0},
        {"network": True},
        {"devices": ("/dev/kfd",)},
        {"properties": (("gpu", "1"),)},
    ]:
        assert client.lookup(spawn(**base | change)) is None, change


def test_a_name_that_the_protocol_cannot_spell_is_simply_not_shared(nginx, machine, spawn):
    client = machine(nginx)
    action = spawn(inputs=client.input("\udcff.c", b""))
    assert client.lookup(action) is None
    client.share(action, b"object")
    assert client.warnings == []


def test_uploads_can_be_turned_off(nginx, machine, spawn):
    machine(nginx, remote_upload_local_results=False).share(spawn(), b"private")
    assert machine(nginx).lookup(spawn()) is None


def test_blobs_travel_in_batches(proxy, machine, spawn):
    first = machine(proxy)
    outputs = {f"o/{number}": first.write(f"o/{number}", os.urandom(20_000)) for number in range(200)}
    first.remote.upload(spawn(output_files=tuple(outputs)), ActionResult(outputs, b"", 0.0))
    first.remote.close()
    assert machine(proxy).remote.download(outputs) == []
    assert len(proxy.requests("FindMissingBlobs")) == 1
    assert len(proxy.requests("BatchUpdateBlobs")) == len(proxy.requests("BatchReadBlobs")) == 4


def test_a_stated_batch_limit_is_kept(proxy, machine, spawn):
    small = reapi.ServerCapabilities(cache_capabilities={"max_batch_total_size_bytes": 5000})
    proxy.faults["GetCapabilities"] = [lambda *_: [small.SerializeToString()]]
    first = machine(proxy)
    outputs = {str(size): first.write(str(size), os.urandom(size)) for size in (3000, 3001, 5000)}
    first.remote.upload(spawn(output_files=tuple(outputs)), ActionResult(outputs, b"", 0.0))
    first.remote.close()
    assert max(map(len, proxy.requests("BatchUpdateBlobs"))) <= 5000
    assert len(proxy.requests("Write")) == 1
    assert machine(proxy).remote.download(outputs) == []


def test_an_offer_replaces_no_result(server, machine, spawn):
    for log in b"first", b"second":
        client = machine(server)
        client.remote.upload(spawn(), ActionResult({}, log, 0.0), replace=False)
        client.remote.close()
    assert machine(server).lookup(spawn()).log == b"first"
