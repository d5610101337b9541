"""`mlflow models serve` on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import pytest

_direct = build_opener(ProxyHandler({}))


@contextmanager
def served(model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = f"-m mlflow models serve -m {model} --env-manager local -h 127.0.0.1 -p {port}".split()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server = subprocess.Popen(
        [sys.executable, *command],
        env=os.environ | {"PATH": path},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        for _ in range(1200):
            assert server.poll() is None
            try:
                _direct.open(f"http://127.0.0.1:{port}/ping").close()
                break
            except URLError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def ask(address, body, kind="application/json"):
    with _direct.open(Request(address, body.encode(), {"Content-Type": kind})) as answer:
        return pd.DataFrame(json.load(answer, parse_constant=pytest.fail)["predictions"])
