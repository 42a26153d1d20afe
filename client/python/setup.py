"""Generates the message stubs from the schemas, so that the two cannot drift apart."""

import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

SCHEMAS = Path(__file__).resolve().parents[2] / "proto"
# Stubs need a runtime no older than their compiler, so the system's own compiler suits best.
PROTOC = shutil.which("protoc")


class BuildWithStubs(build_py):
    def run(self) -> None:
        super().run()
        compiler = [PROTOC] if PROTOC else [sys.executable, "-m", "grpc_tools.protoc"]
        target = Path(__file__).parent if self.editable_mode else self.build_lib
        outputs = [f"--python_out={target}", f"--pyi_out={target}"]
        schemas = sorted(map(str, SCHEMAS.glob("rigloop/v1/*.proto")))
        subprocess.run([*compiler, f"-I{SCHEMAS}", *outputs, *schemas], check=True)


setup(cmdclass={"build_py": BuildWithStubs}, setup_requires=[] if PROTOC else ["grpcio-tools"])
