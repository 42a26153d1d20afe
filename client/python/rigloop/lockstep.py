"""Simulated plants that advance only when they are asked to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rigloop.arrays import Doubles, as_actions
from rigloop.connection import ANSWER_SECONDS, Connection
from rigloop.errors import error_of_refusal
from rigloop.exchange import Exchange
from rigloop.v1 import plants_pb2


class State(NamedTuple):
    observations: Doubles  # A row for each plant. Both arrays may be read-only.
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
        sent = connection.require_fits(request.SerializeToString())
        self._exchange = Exchange(connection, "/rigloop.v1.Plants/Lockstep", patience)
        reply = plants_pb2.LockstepReply.FromString(self._exchange.ask(sent))
        if reply.HasField("refusal"):
            self.close()
            raise error_of_refusal(reply.refusal)
        self.layout: plants_pb2.Layout = reply.layout
        self._action_shape = (plants, self.layout.actions)
        self._observation_shape = (plants, self.layout.observations)
        # Packed doubles lie on the wire as they do in NumPy, and what frames them is the same at
        # every ordinary step. Working that out once spares a step all encoding and parsing.
        step = plants_pb2.Step(decisions=[0.0] * plants * self.layout.actions)
        encoded = plants_pb2.LockstepRequest(step=step).SerializeToString()
        self._step_head = encoded[: len(encoded) - 8 * len(step.decisions)]
        state = plants_pb2.State(
            observations=[0.0] * plants * self.layout.observations, rewards=[0.0] * plants
        )
        ordinary = plants_pb2.LockstepReply(state=state).SerializeToString()
        self._state_head = ordinary.partition(b"\0")[0]
        self._rewards_at = len(ordinary) - 8 * plants

    def reset(self, seeds: Sequence[int], plants: Sequence[int] = ()) -> State:
        """One seed for each of `plants`, or for every plant if that is empty."""
        reset = plants_pb2.Reset(seeds=seeds, plants=plants)
        return self._ask(plants_pb2.LockstepRequest(reset=reset).SerializeToString())

    def step(self, actions: ArrayLike) -> State:
        """A row of actions for each plant."""
        return self._ask(self._step_head + as_actions(actions, self._action_shape).tobytes())

    def close(self) -> None:
        self._exchange.close()

    def __enter__(self) -> "Lockstep":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, request: bytes) -> State:
        received = self._exchange.ask(request)
        shape, head = self._observation_shape, self._state_head
        if received.startswith(head):  # The head holds the length, so no plant has ended.
            observations = np.ndarray(shape, "<f8", received, len(head))
            return State(observations, np.ndarray(shape[0], "<f8", received, self._rewards_at), ())
        reply = plants_pb2.LockstepReply.FromString(received)
        if reply.HasField("refusal"):
            raise error_of_refusal(reply.refusal)
        state = reply.state
        return State(np.reshape(state.observations, shape), np.array(state.rewards), state.ended)
