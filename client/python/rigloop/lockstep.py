"""Simulated plants that advance only when they are asked to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import ArrayLike

from rigloop.arrays import Doubles, as_actions
from rigloop.connection import ANSWER_SECONDS, Connection
from rigloop.errors import error_of_refusal
from rigloop.exchange import Exchange
from rigloop.v1 import plants_pb2


def _messages_with_bytes_for_arrays() -> dict[str, Any]:
    """Packed doubles are bytes on the wire. Read as such, they reach NumPy without a loop."""
    files: dict[str, descriptor_pb2.FileDescriptorProto] = {}
    pending = [plants_pb2.DESCRIPTOR]
    while pending:
        file = pending.pop()
        files[file.name] = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        pending.extend(file.dependencies)
    for message in files[plants_pb2.DESCRIPTOR.name].message_type:
        for field in message.field:
            if message.name in ("Step", "State") and field.type == field.TYPE_DOUBLE:
                field.type, field.label = field.TYPE_BYTES, field.LABEL_OPTIONAL
                field.ClearField("options")
    return dict(message_factory.GetMessages(list(files.values())))


_MESSAGES = _messages_with_bytes_for_arrays()
_Request = _MESSAGES["rigloop.v1.LockstepRequest"]
_Reply = _MESSAGES["rigloop.v1.LockstepReply"]


class State(NamedTuple):
    observations: Doubles  # A row for each plant. Both arrays are read-only.
    rewards: Doubles
    ended: Sequence[plants_pb2.State.Ended]  # These stay as they are until they are reset.


class Lockstep:
    """`opening` comes from resolve(), or is a built-in model's name for raw signals.

    A refused request raises InputError and changes nothing. One thread at a time.
    """

    def __init__(
        self,
        connection: Connection,
        opening: plants_pb2.Open | str,
        plants: int = 1,
        patience: float = ANSWER_SECONDS,
    ) -> None:
        request = plants_pb2.LockstepRequest()
        if isinstance(opening, str):
            request.open.model.base = opening
        else:
            request.open.CopyFrom(opening)
        request.open.plants = plants
        self._exchange = Exchange(connection, "/rigloop.v1.Plants/Lockstep", patience)
        reply = plants_pb2.LockstepReply.FromString(self._exchange.ask(request.SerializeToString()))
        if reply.HasField("refusal"):
            self.close()
            raise error_of_refusal(reply.refusal)
        self.layout: plants_pb2.Layout = reply.layout
        self._action_shape = (plants, self.layout.actions)
        self._observation_shape = (plants, self.layout.observations)
        self._step = _Request()

    def reset(self, seeds: Sequence[int], plants: Sequence[int] = ()) -> State:
        """One seed for each of `plants`, or for every plant if that is empty."""
        reset = plants_pb2.Reset(seeds=seeds, plants=plants)
        return self._ask(plants_pb2.LockstepRequest(reset=reset))

    def step(self, actions: ArrayLike) -> State:
        """A row of actions for each plant."""
        self._step.step.decisions = as_actions(actions, self._action_shape).tobytes()
        return self._ask(self._step)

    def close(self) -> None:
        self._exchange.close()

    def __enter__(self) -> "Lockstep":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, request: Any) -> State:
        reply = _Reply.FromString(self._exchange.ask(request.SerializeToString()))
        if reply.HasField("refusal"):
            raise error_of_refusal(reply.refusal)
        state = reply.state
        observations = np.frombuffer(state.observations, "<f8").reshape(self._observation_shape)
        return State(observations, np.frombuffer(state.rewards, "<f8"), state.ended)
