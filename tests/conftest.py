"""What the tests that are written in Python share. RIGLOOP_PROGRAM names the program."""

import json
import os
import subprocess
import time

import pytest


class Rigloop:
    """Runs the program, and ends what is left running."""

    def __init__(self, program):
        self.program = program
        self.processes = []

    def run(self, *arguments):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments):
        command = [self.program, *map(str, arguments)]
        self.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return self.processes[-1]

    def listen(self, *arguments, address="127.0.0.1:0"):
        """Starts `serve` or `scope`, and notes where it listens."""
        process = self.start(*arguments, "--listen", address)
        process.address = process.stdout.readline().split()[-1]
        return process

    def end(self):
        for process in self.processes:
            process.kill()
            process.wait()


def pytest_sessionfinish(session, exitstatus):
    """A run that skipped anything ends with the status that CTest shows as a skip."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        session.exitstatus = 77


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    runner = Rigloop(os.environ["RIGLOOP_PROGRAM"])
    yield runner
    runner.end()


@pytest.fixture
def eventually():
    def poll(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.05)
        return value

    return poll
