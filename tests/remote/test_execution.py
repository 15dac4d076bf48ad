"""The client against buildbox-casd as an executor."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from remote import servers
from remote.faults import Wire, answer, fail, fail_with_wait, finished, status_with_wait, wait_for

from pybuild.remote.errors import RemoteUnavailable
from pybuild.remote.messages import reapi
from pybuild.spawn import Input, InputsChanged
from pybuild.store.content import Link, Tree, blob_of_bytes
from pybuild.store.installation import Installation
from pybuild.store.seal import survey


def run(client, spawn, cacheable=True):
    return client.remote.execute(spawn, cacheable)


@pytest.fixture
def client(proxy, machine):
    return machine(remote_executor=proxy.url)


def test_a_worker_behaves_as_the_sandbox(casd, client, machine, spawn):
    script = b"""#!/bin/sh
        echo one; echo two >&2; echo "$1" "$status"; ls -d ../../o/tree
        cat ../../lib/link >../../o/scratch && ln -s scratch "../../o/followed's"
        cd ../../o; ln -s nowhere dangling; rmdir linked; ln -s tree/a linked
        cd tree; mkdir a; echo b >a/b; ln -s a/b inside; ln -s "$PWD/a" absolute; ln -s ../../lib outside
    """
    action = spawn(
        argv=("../tool", "$x *"),
        env=spawn().env | {"status": "kept"},
        cwd="bin/below",
        inputs=client.input("bin/tool", script, executable=True)
        | client.input("lib/data", b"data")
        | {"lib/link": Input(Link("data"), ""), "empty": Input(blob_of_bytes(b""), "")},
        output_files=("o/followed's", "o/not made", "o/dangling"),
        output_dirs=("o/tree", "o/bare", "o/linked"),
    )
    result = run(client, action)
    assert result.exit_code == 0
    assert result.log.startswith(b"one\ntwo\n$x * kept\n../../o/tree\n") and b"o/dangling" in result.log
    assert result.outputs == {
        "o/followed's": blob_of_bytes(b"data"),
        "o/tree": Tree(
            (
                ("a/b", blob_of_bytes(b"b\n")),
                ("absolute", Link("a")),
                ("inside", Link("a/b")),
                ("outside/data", blob_of_bytes(b"data")),
                ("outside/link", blob_of_bytes(b"data")),
            )
        ),
        "o/linked": Tree((("b", blob_of_bytes(b"b\n")),)),
        "o/bare": Tree(()),
    }
    assert not (client.root / "o").exists()
    assert machine(casd).lookup(action).outputs == result.outputs


def test_the_environment_is_the_spawns(client, spawn):
    env = spawn().env | {"odd.name": "a b", "PWD": "/declared"}
    log = run(client, spawn(argv=("env",), env=env)).log.decode()
    assert dict(line.split("=", 1) for line in log.splitlines()) == env


def test_a_local_result_serves_a_user_of_the_executor(casd, client, machine, spawn):
    local = machine(casd).share(spawn("exit 1"), b"local")
    assert client.lookup(spawn("exit 1")).outputs == local.outputs
    assert run(client, spawn("exit 1")).exit_code == 1


def test_neither_a_failure_nor_an_uncacheable_result_is_reused(client, spawn):
    noise = "od -N8 -An /dev/urandom"
    for action, cacheable in (spawn(f"{noise}; exit 3"), True), (spawn(noise), False):
        first, second = (run(client, action, cacheable=cacheable) for _ in range(2))
        assert first.log != second.log
        assert client.lookup(action) is None


def test_a_timeout(client, spawn):
    result = run(client, spawn("echo started; sleep 100", timeout=1.0))
    assert (result.timed_out, result.log) == (
        True,
        b"started\nThe remote executor says: Action timeout reached\n",
    )


def test_properties_reach_the_server_in_order(proxy, machine, spawn):
    client = machine(
        remote_executor=proxy.url, remote_default_exec_properties=("OSFamily=linux", "ISA=default")
    )
    isa = {"x86_64": "x86-64", "aarch64": "arm-a64"}[os.uname().machine]
    assert run(client, spawn(properties=(("ISA", isa),))).exit_code == 0
    platform = reapi.Platform(
        properties=[{"name": "ISA", "value": isa}, {"name": "OSFamily", "value": "linux"}]
    )
    assert b"".join(proxy.requests("BatchUpdateBlobs")).count(platform.SerializeToString()) == 2


def test_a_toolchain_is_uploaded_once(proxy, client, machine, spawn, tmp_path):
    marker = os.urandom(16).hex()
    (tmp_path / "llvm/bin").mkdir(parents=True)
    (tmp_path / "llvm/bin/cc-21").write_text(f"#!/bin/sh\necho $1 >out # {marker}\n")
    (tmp_path / "llvm/bin/cc-21").chmod(0o755)
    (tmp_path / "llvm/bin/cc").symlink_to("cc-21")
    llvm = Installation("llvm", marker * 2, str(tmp_path / "llvm"), True)
    survey(llvm.path).save(llvm.path)

    def compile_on(client, text):
        action = spawn(argv=("external/llvm/bin/cc", text), installations=(llvm,))
        assert run(client, action).outputs == {"out": blob_of_bytes(f"{text}\n".encode())}

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(compile_on, [client] * 4, "abcd"))
    compile_on(machine(remote_executor=proxy.url), "e")
    assert b"".join(proxy.requests("BatchUpdateBlobs")).count(marker.encode()) == 1

    with pytest.raises(RemoteUnavailable, match="@llvm is installed on this machine only"):
        run(client, spawn(installations=(llvm._replace(relocatable=False),)))


def test_an_input_that_is_only_on_the_server_is_used_until_it_is_evicted(casd, client, spawn):
    blob = run(client, spawn("od -N8 -An /dev/urandom >out")).outputs["out"]
    inputs = {"in": Input(blob, str(client.root / "never downloaded"))}
    assert run(client, spawn("cat in >out", inputs=inputs)).outputs == {"out": blob}
    casd.blob_file(blob.sha256).unlink()
    with pytest.raises(InputsChanged) as error:
        run(client, spawn("cat in in >out", inputs=inputs))
    assert error.value.paths == ["in"]


def test_an_evicted_input_is_uploaded_again(casd, client, spawn):
    inputs = client.input("in", os.urandom(10))
    run(client, spawn(inputs=inputs))
    casd.blob_file(inputs["in"].content.sha256).unlink()
    assert run(client, spawn("cat in >out", inputs=inputs)).outputs == {"out": inputs["in"].content}


def test_an_edited_input_is_not_sent(client, spawn):
    inputs = client.input("in", os.urandom(10))
    client.write("in", os.urandom(10))
    with pytest.raises(InputsChanged):
        run(client, spawn(inputs=inputs))


def break_after_first(context, answers):
    yield next(answers)
    # The real stream is kept, as by a proxy that loses only the client's side.
    context.add_callback(lambda: answers)
    fail("UNAVAILABLE")(context, answers)


def test_a_broken_stream_is_followed_without_running_again(proxy, client, spawn):
    proxy.faults["Execute"] = [break_after_first]
    proxy.faults["WaitExecution"] = [fail("UNAVAILABLE"), answer()]
    assert run(client, spawn("sleep 1; echo done")).log == b"done\n"
    assert (len(proxy.requests("Execute")), len(proxy.requests("WaitExecution"))) == (1, 3)


@pytest.mark.parametrize(
    "fault",
    [
        answer(reapi.Operation(name="an operation that the server forgets")),
        fail("UNAVAILABLE"),
        fail("FAILED_PRECONDITION"),
        fail("INTERNAL"),
        fail("DEADLINE_EXCEEDED"),
        finished(status={"code": 14}),
        finished(status={"code": 9}),
        finished(status={"code": 13}),
        answer(reapi.Operation(name="operation", done=True, error={"code": 4})),
    ],
    ids=[
        *("forgotten", "busy", "input missing", "internal", "a proxy's deadline"),
        *("worker lost", "input missing on the worker", "worker broken", "queued too long"),
    ],
)
def test_an_action_that_did_not_run_is_started_again(proxy, client, spawn, fault):
    proxy.faults["Execute"] = [fault] * 2
    assert run(client, spawn("echo done")).log == b"done\n"


@pytest.mark.parametrize("retries", [0, 3])
def test_an_action_is_started_as_often_as_the_flag_says(proxy, machine, spawn, retries):
    client = machine(remote_executor=proxy.url, remote_retries=retries)
    broken = finished(status={"code": 13, "message": "no disk"}, message="see worker 7")
    proxy.faults["Execute"] = [broken] * (retries + 1)
    with pytest.raises(RemoteUnavailable, match="INTERNAL: no disk: see worker 7"):
        run(client, spawn())
    assert len(proxy.requests("Execute")) == retries + 1
    assert run(client, spawn()).exit_code == 0


@pytest.mark.parametrize(
    "fault",
    [fail_with_wait("RESOURCE_EXHAUSTED", 7), finished(status=status_with_wait("INVALID_ARGUMENT", 7))],
    ids=["of the call", "of the action, whatever its code"],
)
def test_the_wait_that_a_server_asks_for_is_kept(proxy, client, spawn, monkeypatch, fault):
    waits = []
    monkeypatch.setattr(client.remote._retrier._stopped, "wait", waits.append)
    proxy.faults["Execute"] = [fault]
    assert run(client, spawn()).exit_code == 0
    assert waits == [7]


def test_what_the_server_says_of_a_failure_is_in_its_log(proxy, client, spawn):
    proxy.faults["Execute"] = [
        finished(result={"exit_code": code, "stdout_raw": b"output\n"}, message="out of memory")
        for code in (137, 0)
    ]
    assert run(client, spawn()).log == b"output\nThe remote executor says: out of memory\n"
    assert run(client, spawn()).log == b"output\n"


def test_one_lost_request_does_not_end_a_remote_build(proxy, machine, spawn):
    proxy.faults["FindMissingBlobs"] = [lambda _, answers: time.sleep(1.2) or answers]
    assert run(machine(remote_executor=proxy.url, remote_timeout=1.0), spawn()).exit_code == 0
    assert len(proxy.requests("FindMissingBlobs")) == 2


def test_actions_run_though_the_cache_cannot_be_read(proxy, client, spawn):
    proxy.faults["GetActionResult"] = [fail("PERMISSION_DENIED", "not for you")]
    assert client.lookup(spawn()) is None
    assert run(client, spawn()).exit_code == 0
    client.remote.close()
    (warning,) = client.warnings
    assert "could not be read" in warning and "not for you" in warning


@pytest.mark.parametrize("fault", [finished(), fail("INVALID_ARGUMENT")], ids=["no result", "invalid"])
def test_one_refused_action_leaves_the_cluster_in_use(proxy, client, spawn, fault):
    proxy.faults["Execute"] = [fault]
    with pytest.raises(RemoteUnavailable):
        run(client, spawn())
    assert run(client, spawn()).exit_code == 0


def test_a_cluster_that_cannot_execute_says_why(buildgrid, machine, spawn):
    cache_only = machine(remote_executor=buildgrid.url, remote_instance_name=buildgrid.instance)
    with pytest.raises(RemoteUnavailable, match="does not execute actions"):
        run(cache_only, spawn())
    dead = machine(remote_executor=f"grpc://127.0.0.1:{servers.free_port()}", remote_retries=1)
    for _ in range(2):
        with pytest.raises(RemoteUnavailable, match="Connection refused"):
            run(dead, spawn())


def test_a_long_action_is_waited_for_but_a_silent_server_is_not(casd, machine, spawn):
    with Wire(casd) as wire, ThreadPoolExecutor() as pool:
        client = machine(remote_executor=wire.url, remote_timeout=1.0, remote_retries=0)
        assert run(client, spawn("sleep 1.5")).exit_code == 0
        running = pool.submit(run, client, spawn("sleep 2"))
        time.sleep(0.3)
        wire.silent = True
        with pytest.raises(RemoteUnavailable, match="no answer within 1 s"):
            running.result()


def test_cancel_stops_the_action_on_the_server(proxy, client, spawn):
    def announce(_, answers):
        yield next(answers)
        time.sleep(0.3)
        client.remote.cancel()

    proxy.faults["Execute"] = [announce]
    with pytest.raises(RemoteUnavailable, match="interrupted"):
        run(client, spawn("sleep 100"))
    wait_for(lambda: proxy.requests("CancelOperation"))
