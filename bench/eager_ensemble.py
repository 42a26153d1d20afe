"""Prints the seconds that one step of `pid-ensemble` takes as a plain rollout in eager PyTorch."""

import time

import torch
from torch import nn

TICKS, INNER_STEPS, MEMBERS, DT = 150, 20, 3, 0.1


def loss_of_episode(static: nn.Module, dynamic: nn.Module, gains: torch.Tensor) -> torch.Tensor:
    kp, ki, kd = gains
    y, misses = torch.zeros(()), []
    for tick in range(TICKS):
        reference = torch.tensor(1.0 if tick < 70 else 0.5)
        setpoint = first = static(torch.stack([y, reference]))
        output = integral = previous = torch.zeros(MEMBERS)
        for _ in range(INNER_STEPS):
            error = setpoint - output
            integral = (integral + DT * error).clamp(-5, 5)
            output = kp * error + ki * integral + kd * (error - previous) / DT
            previous = error
            setpoint = 0.2 * dynamic(torch.stack([first, output], 1))[:, 0] + 0.8 * reference
        y = 0.9 * y + output.mean()
        misses.append(y - reference)
    return torch.stack(misses).square().mean()


def main() -> None:
    torch.set_num_threads(1)
    static = nn.Sequential(
        nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, MEMBERS)
    )
    dynamic = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1))
    gains = nn.Parameter(torch.tensor([[0.05], [0.05], [0.0]]).repeat(1, MEMBERS))
    adam = torch.optim.Adam([*static.parameters(), *dynamic.parameters(), gains], 0.008)
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        adam.zero_grad()
        torch.autograd.backward(loss_of_episode(static, dynamic, gains))
        adam.step()
        seconds.append(time.perf_counter() - start)
    print(min(seconds))


if __name__ == "__main__":
    main()
