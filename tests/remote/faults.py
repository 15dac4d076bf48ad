"""Proxies that put a fault between pybuild and a real server, and a server that has any fault it is given."""

import asyncio
import contextlib
import itertools
import select
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from pybuild.remote.action import duration
from pybuild.remote.grpc_channel import grpc
from pybuild.remote.messages import reapi


class Wire:
    """Forwards TCP. It can delay each answer by `latency` seconds, fall silent, or cut a connection."""

    def __init__(self, server, latency=0.0):
        self.latency = latency
        self.silent = False
        # Once this many more bytes have passed in either direction, their connection is cut.
        self.cut_after = None
        self._server = server

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        listening = asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self._listener = self._loop.run_until_complete(listening)
        self.url = f"{self._server.scheme}://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        async def stop():
            self._listener.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server.port)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(
                self._pump(from_client, to_server, 0.0), self._pump(from_server, to_client, self.latency)
            )

    async def _pump(self, reader, writer, latency):
        def deliver(data):
            if not writer.is_closing():
                writer.write(data)

        try:
            while data := await reader.read(1 << 16):
                if self.cut_after is not None:
                    self.cut_after -= len(data)
                    if self.cut_after < 0:
                        self.cut_after = None
                        break
                if not self.silent:
                    self._loop.call_later(latency, deliver, data)
            await asyncio.sleep(latency + 0.001)
        except OSError:
            pass
        finally:
            writer.close()


class GrpcProxy(grpc.GenericRpcHandler):
    """Forwards gRPC calls, and lists them in `calls` as (method, requests), with their `metadata`.

    `faults` maps a method's name to functions, each of which takes the place of one call. It is given
    the context and the real server's answers, which are asked for only if it iterates over them.
    """

    def __init__(self, server):
        self.calls = []
        self.metadata = []
        self.faults = {}
        self._upstream = grpc.insecure_channel(f"127.0.0.1:{server.port}")

    def __enter__(self):
        self._server = grpc.server(ThreadPoolExecutor(32), [self])
        self.url = f"grpc://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()
        self._upstream.close()

    def requests(self, method):
        return [request for name, requests in self.calls if name == method for request in requests]

    def service(self, details):
        name = details.method.rpartition("/")[2]

        def forward(requests, context):
            self.calls.append((name, requests := list(requests)))
            self.metadata.append((name, dict(context.invocation_metadata())))

            def answers():
                try:
                    yield from self._upstream.stream_stream(details.method)(iter(requests))
                except grpc.RpcError as error:
                    context.abort(error.code(), error.details())

            faults = self.faults.get(name)
            yield from faults.pop(0)(context, answers()) if faults else answers()

        return grpc.stream_stream_rpc_method_handler(forward)


def fail(code, message="injected"):
    return lambda context, _: context.abort(grpc.StatusCode[code], message)


def answer(*messages):
    return lambda *_: [message.SerializeToString() for message in messages]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def finished(**fields):
    response = {"value": reapi.ExecuteResponse(**fields).SerializeToString()}
    return answer(reapi.Operation(name="operation", done=True, response=response))


def status_with_wait(code, seconds):
    """A google.rpc.Status that asks the client to come back after this long."""
    wait = reapi.RetryInfo(retry_delay=duration(seconds)).SerializeToString()
    details = [{"type_url": "type.googleapis.com/google.rpc.RetryInfo", "value": wait}]
    return reapi.Status(code=grpc.StatusCode[code].value[0], message="busy", details=details)


def fail_with_wait(code, seconds):
    def fault(context, answers):
        status = status_with_wait(code, seconds).SerializeToString()
        context.set_trailing_metadata([("grpc-status-details-bin", status)])
        fail(code, "busy")(context, answers)

    return fault


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes


class HttpServer(ThreadingHTTPServer):
    """An HTTP cache in memory, which lists its `requests`.

    `fault` sees each request first, and may answer it: with a status, headers and a body.
    """

    def __init__(self, fault=lambda request: None):
        super().__init__(("127.0.0.1", 0), _CacheHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault, self.store, self.requests = fault, {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _CacheHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body, store = self.rfile.read(int(self.headers.get("content-length", 0))), self.server.store
        self.server.requests.append(request := Request(self.command, self.path, self.headers, body))
        reply = self.server.fault(request)
        if not reply and self.command == "PUT":
            store[self.path], reply = body, (200, {}, b"")
        status, headers, data = reply or (200 if self.path in store else 404, {}, store.get(self.path, b""))
        self.send_response(status)
        for name, value in (headers | {"content-length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    do_HEAD = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Relay:
    """Carries each connection to one server: as an HTTP proxy, or from the Unix socket at `path`.

    As a proxy it lists the first request of each connection in `heads`, and goes nowhere else.
    """

    def __init__(self, port, path=None):
        self.heads = []
        relay = self

        class Handler(socketserver.StreamRequestHandler):
            rbufsize = 0

            def handle(self):
                with socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(OSError):
                    if not path:
                        relay._start_as_proxy(self, server)
                    other_end = {server: self.request, self.request: server}
                    while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(1 << 16):
                        other_end[ready].sendall(data)

        kind = socketserver.ThreadingUnixStreamServer if path else socketserver.ThreadingTCPServer
        self._server = kind(path or ("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.url = f"unix:{path}" if path else f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _start_as_proxy(self, client, server):
        head = b"".join(itertools.takewhile(bytes.strip, client.rfile)) + b"\r\n"
        self.heads.append(head.decode())
        if head.startswith(b"CONNECT"):
            client.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            server.sendall(head)
