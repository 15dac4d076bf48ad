"""Proxies that put a fault between pybuild and a real server."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from pybuild.remote.grpc_channel import grpc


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
    """Forwards gRPC calls, and lists them in `calls` as (method, requests).

    `faults` maps a method's name to functions, each of which takes the place of one call. It is given
    the context and the real server's answers, which are asked for only if it iterates over them.
    """

    def __init__(self, server):
        self.calls = []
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
