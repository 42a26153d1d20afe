import argparse
import os
import tempfile
from contextlib import chdir
from pathlib import Path

from bench import builds, learner, specified, tick, tools, training, wire

SECTIONS = {
    "learner": learner.rows,
    "training": training.rows,
    "specified": specified.rows,
    "wire": wire.rows,
    "tick": tick.rows,
    "tools": tools.rows,
    "builds": builds.rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Prints a Markdown table.")
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)} (all)")
    parser.add_argument("--peer", type=Path, help="a folder of the peers' programs; see the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    if arguments.peer:
        os.environ["RIGLOOP_PEER"] = str(arguments.peer.resolve(strict=True))
    print("| Case | rigloop | Peer or limit | Ratio | Method |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["XDG_STATE_HOME"] = folder
        for name in arguments.sections or SECTIONS:
            print(f"| **{name.title()}** | | | | |")
            for row in SECTIONS[name]():
                print(row.markdown(), flush=True)


main()
