"""Rigs at 1 kHz, alone and in company."""

import itertools
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench.measure import PROGRAM, Row, background, figure, rigloop, run, server, settings

SECONDS = 20
RIG = """
base = "link-sim"
name = "{name}"
model.sample_time = "1ms"
homing = false
safety = {{ trip_commands = 100000, least_on_time = 0 }}
"""
WATCH = """
import rigloop, sys, threading
def watch():
    for _ in rigloop.Connection(sys.argv[1]).watch(["theta", "alpha", "voltage"]): pass
for _ in range(16): threading.Thread(target=watch).start()
"""


def rig_file(name: str) -> Path:
    path = Path(f"{name}.toml")
    path.write_text(RIG.format(name=name))
    return path


def describe(timing: Any) -> str:
    late = timing["lateness_us"]
    text = f"{late['p99']:.2f}, {late['p999']:.0f}, {late['max']:.0f} µs; "
    text += f"{timing['lost_ticks']} lost"
    return text + (f"; {timing['on_time_pct']:.2f} % on time" if "on_time_pct" in timing else "")


def cyclictest_p99() -> int:
    loops = 1000 * SECONDS
    out = run("cyclictest", "-q", "-m", "-p80", "-i1000", f"-l{loops}", "-h20000").out
    counts = (int(line.split()[1]) for line in out.splitlines() if line[:1].isdigit())
    return next(us for us, seen in enumerate(itertools.accumulate(counts)) if seen >= 0.99 * loops)


def remote(case: str, address: str, *flags: str) -> Row:
    done = rigloop("bench", "tick", f"--server={address}", f"--seconds={SECONDS}", *flags)
    return Row(case, describe(done.json()), "tick")


def eight_rigs() -> Row:
    names = [f"link{i}" for i in range(8)]
    short = settings(model__sample_time="1ms", learner__decisions=2500, trials="false")
    rigloop("train", "link-td3", "--out=policy", "--overwrite", *short)
    with server(*map(rig_file, names)) as address, ExitStack() as stack:
        for name in names:
            flags = [f"--server={address}", f"--rig={name}", "--reference=10deg"]
            stack.enter_context(background(PROGRAM, "deploy", "policy", *flags))
        time.sleep(SECONDS)
        rigs = rigloop("status", f"--server={address}").json()["rigs"]
    if any(rig["state"] != "armed" for rig in rigs):
        sys.exit("a deployed policy did not keep running")
    worst = max((rig["timing"] for rig in rigs), key=lambda timing: timing["lateness_us"]["p99"])
    return Row("the worst of 8 rigs, each with a policy", describe(worst), "tick")


def rows() -> Iterator[Row]:
    alone = rigloop("bench", "tick", f"--seconds={SECONDS}").json()
    row = Row("a remote controller", describe(alone), "tick")
    if shutil.which("cyclictest") and not alone["best_effort"]:
        row.other = f"`cyclictest` {cyclictest_p99()} µs"
    yield row
    busy = alone["tick_with_policy_us"]
    cost = f"{figure(busy)} µs; server {alone['server_mb']:.0f} MB"
    yield Row("a tick with the link's policy", cost, "tick", "10 µs; 60 MB", 10 / busy)
    rigloop("credentials", "tick-lab")
    with server(rig_file("link-sim"), "--credentials=tick-lab/server") as address:
        yield remote("a remote controller, with TLS", address, "--credentials=tick-lab/control")
    with server(rig_file("link-sim")) as address:
        with background(sys.executable, "-c", WATCH, address):
            yield remote("the same in plain text, with 16 watchers", address)
        endless = [f"--server={address}", *settings(learner__decisions=1e9)]
        with background(PROGRAM, "train", "link-td3", "--out=busy", *endless):
            yield remote("the same, beside a trainer", address)
    yield eight_rigs()
