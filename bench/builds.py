"""Building a fresh clone, with the packages installed and no compiler cache."""

from collections.abc import Iterator
from pathlib import Path

from bench.measure import ROOT, Row, run


def rows() -> Iterator[Row]:
    run("git", "clone", "-q", ROOT, "clone")

    def build() -> float:
        return run("clone/run", "build", env={"CCACHE_DISABLE": "1"}).seconds

    cold = build()
    yield Row("`./run build`, cold", f"{cold:.0f} s", "command", "600 s", 600 / cold)
    Path("clone/agents/off_policy_learner.cc").touch()
    yield Row("after a change to the learner", f"{build():.0f} s", "command")
