"""The lease of a rig, with this process as its controller."""

import os
import queue
import socket
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import grpc
import numpy as np
from numpy.typing import ArrayLike

from rigloop.arrays import Doubles, as_actions
from rigloop.connection import ANSWER_SECONDS, Connection
from rigloop.errors import InputError, ServerError, error_of_refusal
from rigloop.v1 import plants_pb2, rigs_pb2

_RENEW_SECONDS = 0.1  # A fifth of the shortest lease.


def _with_renewals(requests: "queue.SimpleQueue[bytes | None]") -> Iterator[bytes]:
    while True:
        try:
            request = requests.get(timeout=_RENEW_SECONDS)
        except queue.Empty:
            request = b""
        if request is None:
            return
        yield request


def _read_all(call: Any, replies: "queue.SimpleQueue[bytes | None]") -> None:
    """At the rig's pace, so that what the caller sees is never a stale backlog."""
    with suppress(grpc.RpcError):
        for reply in call:
            replies.put(reply)
    replies.put(None)


class RigControl:
    """Holds the lease until close(). However this process ends, the rig is made safe.

    The controller of `opening` needs a delay of a tick or more. One thread at a time.
    """

    def __init__(self, connection: Connection, opening: plants_pb2.Open, rig: str = "") -> None:
        self._connection = connection
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._release = weakref.finalize(self, self._requests.put, None)
        self._tick = 0
        self.running = False
        self.ended = rigs_pb2.ControlReply.Ended()  # How the latest episode ended.
        holder = f"Python (process {os.getpid()} on {socket.gethostname()})"
        self._send(acquire=rigs_pb2.Acquire(rig=rig, holder=holder, open=opening))
        start = connection.channel.stream_stream("/rigloop.v1.Rigs/Control")
        self._call = start(_with_renewals(self._requests), metadata=connection.metadata)
        self._reader = threading.Thread(
            target=_read_all, args=(self._call, self._replies), daemon=True
        )
        self._reader.start()
        try:
            self.layout: plants_pb2.Layout = self._receive().layout
        except BaseException:
            self.close()
            raise

    def begin(self, signals: Sequence[str], seed: int = 0) -> None:
        """Ends any episode, homes the rig, and starts one whose frames hold `signals`."""
        self.end()
        rollout = plants_pb2.Rollout(seeds=[seed], signals=signals)
        self._send(begin=rigs_pb2.Begin(rollout=rollout, remote=True))
        self._receive()
        self._columns = len(signals)
        self.running = True

    def frames(self) -> Doubles:
        """Waits for a frame, and returns a row for each that has come. Empty once it has ended."""
        values: list[float] = []
        while self.running and not (values and self._replies.empty()):
            reply = self._receive()
            if reply.HasField("ended"):
                self.ended, self.running = reply.ended, False
            else:
                values.extend(reply.frames.values)
                self._tick = reply.frames.ticks[-1]
        return np.reshape(values, (-1, self._columns))

    def command(self, action: ArrayLike) -> None:
        """Answers the newest frame that frames() has returned."""
        decisions = as_actions(action, (self.layout.actions,))
        if not np.isfinite(decisions).all():  # The rig would trip on it.
            raise InputError(f"the action {decisions} is not finite")
        self._send(command=rigs_pb2.Command(tick=self._tick, decisions=decisions.tolist()))

    def end(self) -> None:
        """Returns once the episode is over and the rig is safe."""
        if self.running:
            self._send(end=True)
        while self.running:
            self.frames()

    def close(self) -> None:
        self.running = False
        self._release()
        self._reader.join(ANSWER_SECONDS)  # The server hangs up once the rig is safe and free.
        self._call.cancel()

    def __enter__(self) -> "RigControl":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, **request: Any) -> None:
        encoded = rigs_pb2.ControlRequest(**request).SerializeToString()
        self._requests.put(self._connection.require_fits(encoded))

    def _receive(self) -> rigs_pb2.ControlReply:
        while True:
            try:
                received = self._replies.get(timeout=0.5)
                break
            except queue.Empty:
                try:  # Homing is silent for long, and so is a frozen server.
                    self._connection.status()
                except ServerError:
                    self._call.cancel()
                    raise
        if received is None:
            self._replies.put(None)
            raise self._connection.error_of(self._call)
        reply = rigs_pb2.ControlReply.FromString(received)
        if reply.HasField("refusal"):
            raise error_of_refusal(reply.refusal)
        return reply
