"""Running programs, and the rows that their figures make."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ["RIGLOOP_PROGRAM"]


@dataclass
class Row:
    case: str
    ours: str
    method: str
    other: str = ""
    ratio: float | None = None  # Above 1 when rigloop is ahead.

    def markdown(self) -> str:
        ratio = "" if self.ratio is None else figure(self.ratio)
        return f"| {self.case} | {self.ours} | {self.other} | {ratio} | {self.method} |"


@dataclass
class Finished:
    out: str
    seconds: float
    megabytes: float  # The peak of its largest process.

    def json(self) -> Any:
        return json.loads(self.out)

    def cost(self) -> str:
        return f"{figure(self.seconds)} s, {self.megabytes:.0f} MB"


def figure(value: float) -> str:
    """Three significant figures, with no exponent."""
    return f"{float(f'{value:.3g}'):,g}" if value < 1e6 else f"{value / 1e6:.3g} M"


def run(*command: object, env: Mapping[str, str] | None = None) -> Finished:
    # A child of this process would count this one's memory as its own.
    words = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    start = time.perf_counter()
    done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **(env or {})})
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{' '.join(words[3:])} failed:\n{done.stderr}")
    return Finished(done.stdout, seconds, int(done.stderr.split()[-1]) / 1000)


def rigloop(*arguments: object, env: Mapping[str, str] | None = None) -> Finished:
    return run(PROGRAM, *arguments, "--json", env=env)


def settings(**values: object) -> list[str]:
    """Flags that set keys, in which __ stands for a dot."""
    return [f"--set={key.replace('__', '.')}={value}" for key, value in values.items()]


@contextmanager
def background(*command: object) -> Iterator["subprocess.Popen[str]"]:
    words = list(map(str, command))
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        yield process
    finally:
        process.terminate()
        process.communicate()


@contextmanager
def listening(*command: object) -> Iterator[str]:
    """Yields the address that ends the command's first line."""
    with background(*command) as process:
        assert process.stdout is not None
        yield process.stdout.readline().split()[-1]


@contextmanager
def server(*arguments: object) -> Iterator[str]:
    with listening(PROGRAM, "serve", "--listen=127.0.0.1:0", *arguments) as address:
        yield address


def peer_program(name: str) -> Path | None:
    folder = os.environ.get("RIGLOOP_PEER")
    path = Path(folder or "", name)
    return path if folder and path.exists() else None


def rltools(width: int, layers: int, batch: int) -> Path | None:
    return peer_program(f"td3-{width}-{layers}-{batch}")
