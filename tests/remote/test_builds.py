"""Whole commands against real servers."""

import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path

import pytest
from remote import servers
from remote.faults import Wire

RULES = """
    def _tree(ctx):
        out = ctx.actions.declare_directory(ctx.label.name)
        ctx.actions.run_shell(
            inputs = ctx.files.src,
            outputs = [out],
            command = 'mkdir "$2/a b" && cp "$1" "$2/a b/file" && ln -s "a b/file" "$2/link"',
            arguments = [ctx.files.src[0].path, out.path],
        )
        return DefaultInfo(files = depset([out]))

    tree = rule(_tree, attrs = {"src": attr.label(allow_files = True)})
"""
BUILD = """
    load(":rules.bzl", "tree")

    genrule(name = "first", srcs = ["source"], outs = ["1"], cmd = "(cat $<; echo 1) >$@; echo a warning")
    tree(name = "second", src = ":first")
    genrule(
        name = "third",
        srcs = [":second", "last"],
        outs = ["3"],
        cmd = "cat $(location :second)/link $(location last) >$@",
    )
"""
EVERYTHING = ["//:first", "//:second", "//:third"]


@pytest.fixture
def text():
    return uuid.uuid4().hex


@pytest.fixture
def clone(make_workspace, text):
    """Makes the same workspace in another folder, with another home, and with these flags in .pybuildrc."""

    def make(cache=None, *flags):
        workspace = make_workspace(uuid.uuid4().hex, uuid.uuid4().hex)
        if cache:
            flags += (
                f"--remote_cache={cache.url}",
                f"--remote_instance_name={getattr(cache, 'instance', '')}",
            )
        files = {"rules.bzl": RULES, "BUILD": BUILD, "source": text, "last": "3"}
        return workspace.write(files | {".pybuildrc": "".join(f"build {flag}\n" for flag in flags)})

    return make


def runners(result):
    return {entry["targetLabel"]: entry["runner"] for entry in result.log if entry["runner"] != "internal"}


def on_disk(workspace):
    return [name for name in ("1", "second", "3") if workspace.output(name).exists()]


def evict(server, *texts):
    for text in texts:
        server.blob_file(hashlib.sha256(text.encode()).hexdigest()).unlink()


def test_a_second_clone_runs_nothing(server, clone, text):
    assert clone(server).build().ran == EVERYTHING
    second = clone(server)
    result = second.build("third")
    assert set(runners(result).values()) == {"remote cache hit"}
    assert "a warning" in result.err and "WARNING" not in result.err
    assert second.read("3") == f"{text}1\n3"
    assert on_disk(second) == ["3"]
    assert second.build("third").log == []

    second.write({"last": "edited"})
    assert second.build("third").ran == ["//:third"]
    assert second.read("3") == f"{text}1\nedited"


def test_outputs_are_downloaded_as_asked(nginx, clone):
    clone(nginx).build()
    second = clone(nginx)
    for mode, expected in ("minimal", []), ("toplevel", ["3"]), ("all", ["1", "second", "3"]):
        assert second.build("third", f"--remote_download_outputs={mode}").ran == []
        assert on_disk(second) == expected
        second.restart()


def test_build_events_name_the_servers_copy_and_the_same_invocation(proxy, clone):
    clone(proxy).build()
    proxy.metadata.clear()
    second = clone(proxy)
    second.build("third", "--remote_download_minimal", "--build_event_json_file=events")
    events = [json.loads(line) for line in (second.root / "events").read_text().splitlines()]
    (file,) = next(event["namedSetOfFiles"]["files"] for event in events if "namedSetOfFiles" in event)
    assert file["uri"] == f"{proxy.url.replace('grpc', 'bytestream')}/blobs/{file['digest']}/{file['length']}"
    about = {sent["build.bazel.remote.execution.v2.requestmetadata-bin"] for _, sent in proxy.metadata}
    assert [events[0]["started"]["uuid"].encode() in each for each in about] == [True]


@pytest.mark.parametrize("server", ["casd", "nginx"], indirect=True)
def test_lost_blobs_are_rebuilt_within_the_command_and_replaced(server, clone, text):
    clone(server).build()
    second = clone(server)
    second.build("--remote_download_outputs=minimal", "third")
    evict(server, f"{text}1\n", f"{text}1\n3")
    assert second.build("third").ran == EVERYTHING
    assert second.read("3") == f"{text}1\n3"
    assert clone(server).build().ran == []


def test_an_altered_blob_is_rebuilt_and_replaced(nginx, clone, text):
    clone(nginx).build()
    nginx.blob_file(hashlib.sha256(f"{text}1\n3".encode()).hexdigest()).write_text(f"{text}1\nX")
    second = clone(nginx)
    assert second.build("third").ran == ["//:third"]
    assert second.read("3") == f"{text}1\n3"
    assert clone(nginx).build().ran == []


def test_a_truncated_result_is_a_miss(clone, tmp_path):
    with servers.Nginx(tmp_path / "nginx") as nginx:
        clone(nginx).build()
        for file in (nginx.folder / "store/ac").iterdir():
            file.write_bytes(b"")
        assert clone(nginx).build().ran == EVERYTHING
        assert clone(nginx).build().ran == []


def test_outputs_left_on_a_server_are_rebuilt_without_it(nginx, clone, text):
    clone(nginx).build()
    second = clone(nginx)
    second.build("--remote_download_outputs=minimal", "third")
    assert second.build("third", "--remote_cache=").ran == EVERYTHING
    assert second.read("3") == f"{text}1\n3"


@pytest.mark.parametrize("server", ["casd", "nginx"], indirect=True)
def test_a_build_goes_on_past_a_stalled_cache(server, clone, text):
    with Wire(server) as wire:
        wire.silent = True
        workspace = clone(wire, "--remote_timeout=0.3")
        result = workspace.build()
    assert result.ran == EVERYTHING
    assert result.err.count("WARNING") == 1


def test_a_reader_uploads_nothing(nginx, clone):
    clone(nginx, "--noremote_upload_local_results").build()
    assert clone(nginx).build().ran == EVERYTHING


def test_fast_recompile_takes_hits_and_uploads_nothing(nginx, clone):
    clone(nginx).build()
    editing = clone(nginx, "--fast_recompile")
    assert editing.build().ran == []
    assert editing.write({"last": "edited"}).build().ran == ["//:third"]
    assert clone(nginx).write({"last": "edited"}).build().ran == ["//:third"]


def test_fast_recompile_yields_to_an_executor(casd, clone):
    result = clone(None, f"--remote_executor={casd.url}", "--fast_recompile").build()
    assert runners(result) == dict.fromkeys(EVERYTHING, "remote")
    assert "--fast_recompile has no effect with --remote_executor" in result.err


def test_hits_in_the_disk_cache_are_passed_on(nginx, clone):
    first = clone()
    first.build()
    first.pybuild("clean")
    assert first.build("//...", f"--remote_cache={nginx.url}").ran == []
    assert clone(nginx).build().ran == []


def test_whole_downloads_are_kept_in_the_disk_cache(nginx, clone):
    clone(nginx).build()
    second = clone(nginx, "--remote_download_outputs=all")
    second.build()
    second.pybuild("clean")
    assert set(runners(second.build()).values()) == {"disk cache hit"}


def test_tags_decide_where_an_action_runs_and_whether_it_is_shared(casd, clone):
    expected = {
        "plain": ("remote", "remote cache hit"),
        "local": ("local", "local"),
        "no-remote": ("sandbox", "sandbox"),
        "no-cache": ("remote", "remote"),
        "no-remote-cache": ("remote", "remote"),
        "no-remote-exec": ("sandbox", "remote cache hit"),
    }
    rule = '[genrule(name=t, srcs=["source"], outs=[t + ".out"], cmd="cp $< $@", tags=[t]) for t in %r]'
    for turn in 0, 1:
        workspace = clone(None, f"--remote_executor={casd.url}").write({"BUILD": rule % list(expected)})
        assert runners(workspace.build()) == {f"//:{tag}": where[turn] for tag, where in expected.items()}


def test_a_cluster_builds_without_downloading_what_is_between(casd, clone, text):
    workspace = clone(None, f"--remote_executor={casd.url}")
    assert runners(workspace.build("third")) == dict.fromkeys(EVERYTHING, "remote")
    assert on_disk(workspace) == ["3"]
    assert clone(casd).build().ran == []

    evict(casd, f"{text}1\n")
    workspace.write({"last": "edited"})
    assert workspace.build("third").ran == EVERYTHING
    assert workspace.read("3") == f"{text}1\nedited"


def test_local_and_remote_results_lead_to_the_same_keys(casd, clone):
    clone(None, f"--remote_executor={casd.url}").build()
    second = clone(casd)
    second.build("second", "--remote_cache=")
    assert runners(second.build("third")) == {"//:third": "remote cache hit"}


def test_an_empty_directory_reaches_the_worker(casd, clone):
    rules = RULES.replace("command = ", "command = 'true' or ")
    build = BUILD.replace("cat $(location :second)/link", "ls -d $(location :second)")
    workspace = clone(None, f"--remote_executor={casd.url}").write({"rules.bzl": rules, "BUILD": build})
    workspace.build()
    assert "/second\n" in workspace.read("3")


def test_a_remote_failure_shows_its_output_and_is_not_reused(casd, clone, text):
    workspace = clone(None, f"--remote_executor={casd.url}")
    workspace.write(
        {"BUILD": f'genrule(name = "bad", outs = ["x"], cmd = "rev <<<lufwa >&2; exit 3 # {text}")'}
    )
    for _ in range(2):
        result = workspace.build(code=1)
        assert result.ran == ["//:bad"] and "awful" in result.err


def test_a_dead_cluster_is_an_error_unless_there_is_a_fallback(clone):
    url = f"grpc://127.0.0.1:{servers.free_port()}"
    workspace = clone(None, f"--remote_executor={url}", "--remote_retries=0")
    message = workspace.build(code=34).err
    assert url in message and "--remote_local_fallback" in message
    result = workspace.build("//...", "--remote_local_fallback")
    assert runners(result) == dict.fromkeys(EVERYTHING, "sandbox")
    assert result.err.count("WARNING") == 1


def test_more_jobs_than_cores_run_remotely(casd, clone, text, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    workspace = clone(None, f"--remote_executor={casd.url}", "--jobs=4")
    command = f"date +%s.%N >$@; sleep 2; date +%s.%N >>$@ # {text}"
    workspace.write(
        {"BUILD": f'[genrule(name = n + "_", outs = [n], cmd = "{command}") for n in ["a", "b"]]'}
    )
    workspace.build()
    starts, ends = zip(*(map(float, workspace.read(name).split()) for name in "ab"), strict=True)
    assert max(starts) < min(ends)


def test_no_credential_is_kept_or_shown(nginx, clone):
    secret = "s3cr3t-token"
    workspace = clone(nginx)
    result = workspace.build("//...", "-s", f"--remote_header=Authorization=Bearer {secret}")
    assert secret not in result.out + result.err + str(result.log)
    for folder in workspace.home, nginx.folder / "store":
        for parent, _, names in os.walk(folder):
            for path in filter(os.path.isfile, (f"{parent}/{name}" for name in names)):
                with open(path, "rb") as file:
                    assert secret.encode() not in file.read(), path


def test_a_result_from_outside_the_sandbox_serves_no_sandboxed_action(make_workspace, tmp_path):
    build = 'genrule(name = "g", outs = ["out"], cmd = "cat undeclared > $@", tags = %s)'
    (tmp_path / "server").mkdir()
    with servers.Nginx(str(tmp_path / "server")) as server:
        flags = ("//:g", f"--remote_cache={server.url}", "--disk_cache=")
        files = {"BUILD": build % '["no-sandbox"]', "undeclared": "text"}
        make_workspace("first").write(files).build(*flags)
        second = make_workspace("second").write(files)
        assert second.build(*flags).ran == []
        assert "undeclared" in second.write({"BUILD": build % "[]"}).fails(*flags)


def test_an_llvm_from_an_archive_travels_to_the_workers(casd, clone, make_workspace, text, tmp_path):
    own = {
        "bin/opt": f"#!/bin/sh\necho {text}\n",
        "lib/cmake/llvm/LLVMConfig.cmake": "set(LLVM_PACKAGE_VERSION 22.0.0git)\n",
    }
    archive = Path(shutil.make_archive(tmp_path / "llvm", "gztar", make_workspace("llvm").write(own).root))
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    workspace = clone(None, f"--remote_executor={casd.url}").write({
        "MODULE.bazel": f"""
            llvm = use_extension("@pybuild//rules:extensions.bzl", "llvm")
            llvm.archive(url = "{archive.as_uri()}", sha256 = "{digest}")
        """,
        "BUILD": 'genrule(name = "a", srcs = ["@llvm//:opt"], outs = ["said"], cmd = "$< >$@")',
    })  # fmt: skip
    assert [entry["runner"] for entry in workspace.build("//:a").actions] == ["remote"]
    assert workspace.read("said") == f"{text}\n"
