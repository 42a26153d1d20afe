"""Prints the step rates of rigloop's Pendulum, over the wire, and of Gymnasium's in process."""

import json
import statistics
import time
from typing import Any

import gymnasium
import numpy as np

import rigloop


def steps_per_second(env: Any, steps: int) -> float:
    plants = getattr(env, "num_envs", None)
    action = np.zeros(env.action_space.shape, np.float32)
    env.reset(seed=0)
    start = time.perf_counter()
    for _ in range(steps):
        _, _, terminated, truncated, _ = env.step(action)
        if plants is None and (terminated or truncated):
            env.reset()
    return steps * (plants or 1) / (time.perf_counter() - start)


def main() -> None:
    envs = {
        "gymnasium": gymnasium.make("Pendulum-v1"),
        "make": rigloop.make("pendulum-td3"),
        "make_vec_256": rigloop.make_vec("pendulum-td3", num_envs=256),
    }
    rounds = [{name: steps_per_second(env, 4000) for name, env in envs.items()} for _ in range(5)]
    print(json.dumps({name: round(statistics.median(r[name] for r in rounds)) for name in envs}))


if __name__ == "__main__":
    main()
