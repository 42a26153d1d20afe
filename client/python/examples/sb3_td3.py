"""Stable-Baselines3's TD3 learns to swing up the pendulum."""

import numpy as np
from stable_baselines3 import TD3
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.noise import NormalActionNoise

import rigloop

with Monitor(rigloop.make("pendulum-td3")) as env:
    noise = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
    network = {"net_arch": [64, 64]}
    agent = TD3("MlpPolicy", env, action_noise=noise, batch_size=100, policy_kwargs=network, seed=1)
    print("mean return before:", evaluate_policy(agent, env, n_eval_episodes=20)[0])
    agent.learn(15_000)
    print("mean return after:", evaluate_policy(agent, env, n_eval_episodes=20)[0])
