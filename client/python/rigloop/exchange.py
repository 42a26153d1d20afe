"""A stream on which each request has one reply."""

import queue
import threading
import time
import weakref
from typing import Any

import grpc

from rigloop.connection import ANSWER_SECONDS, Connection
from rigloop.errors import Error, ServerError, error_of_status


class ThreadedCall:
    """On gRPC's public interface, which hands every request to a thread of its own."""

    def __init__(self, connection: Connection, method: str) -> None:
        self._connection = connection
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        start = connection.channel.stream_stream(method)
        self._call = start(iter(self._requests.get, None), metadata=connection.metadata)

    def ask(self, request: bytes) -> bytes:
        self._requests.put(request)
        try:
            return bytes(next(self._call))
        except (grpc.RpcError, StopIteration):
            raise self._connection.error_of(self._call) from None

    def cancel(self) -> None:
        self._requests.put(None)
        self._call.cancel()


class DirectCall:
    """On grpcio's core binding, which sends and receives in one batch on the caller's thread."""

    def __init__(self, connection: Connection, method: str) -> None:
        from grpc._cython import cygrpc

        self._core = cygrpc
        self._address = connection.address
        self._status: Any = None
        greeting = (
            cygrpc.SendInitialMetadataOperation(connection.metadata, 0),
            cygrpc.ReceiveInitialMetadataOperation(0),
        )
        batches = ((greeting, "greeting"), ((cygrpc.ReceiveStatusOnClientOperation(0),), "status"))
        self._call = connection.channel._channel.segregated_call(
            0, method.encode(), None, None, connection.metadata, None, batches
        )

    def ask(self, request: bytes) -> bytes:
        receive = self._core.ReceiveMessageOperation(0)
        batch = (self._core.SendMessageOperation(request, 0), receive)
        if self._status is None and self._call.operate(batch, "reply"):
            while self._next_event() != "reply":
                pass
            reply: bytes | None = receive.message()
            if reply is not None:
                return reply
        while self._status is None:
            self._next_event()
        code = next(code for code in grpc.StatusCode if code.value[0] == self._status.code())
        raise error_of_status(self._address, code, self._status.details())

    def cancel(self) -> None:
        self._call.cancel(self._core.StatusCode.cancelled, "cancelled by the client")

    def _next_event(self) -> object:
        event = self._call.next_event()
        if event.tag == "status":
            self._status = event.batch_operations[0]
        return event.tag


class Exchange:
    """Gives up on a server that is silent for `patience` seconds. One thread at a time."""

    def __init__(self, connection: Connection, method: str, patience: float = ANSWER_SECONDS):
        self._connection = connection
        self._call: DirectCall | ThreadedCall
        try:
            self._call = DirectCall(connection, method)
        except (ImportError, AttributeError, TypeError):  # The binding is private, and may change.
            self._call = ThreadedCall(connection, method)
        self._edges = 0  # Odd while a reply is awaited.
        self._failure: Error | None = None
        watched = (weakref.ref(self), patience)
        threading.Thread(target=Exchange._watch, args=watched, daemon=True).start()

    def ask(self, request: bytes) -> bytes:
        if self._failure is not None:
            raise self._failure
        self._edges += 1
        try:
            return self._call.ask(request)
        except Error as error:
            self._failure = self._failure or error
            raise self._failure from None
        except BaseException:
            # After Ctrl-C the next reply would answer the wrong request.
            self._abandon("a step was interrupted, so these plants are closed")
            raise
        finally:
            self._edges += 1

    def close(self) -> None:
        self._abandon("these plants are closed")

    def _abandon(self, reason: str) -> None:
        self._failure = self._failure or ServerError(reason)
        self._call.cancel()

    @staticmethod
    def _watch(reference: "weakref.ref[Exchange]", patience: float) -> None:
        # Counts its own naps and not the clock, so that suspending this process is no timeout.
        nap, seen, silence = 0.25, 0, 0.0
        while (exchange := reference()) is not None and exchange._failure is None:
            edges = exchange._edges
            silence = silence + nap if edges == seen and edges % 2 else 0
            seen = edges
            if silence >= patience:
                address = exchange._connection.address
                exchange._abandon(f"the server at {address} was silent for {patience:g} s")
            del exchange
            time.sleep(nap)
