"""Real processes for tests, all on loopback, each in a process group of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.building import write_grid
from tests.command import COMMAND, environment

PATIENCE = 120
METHODS = 'methods = ["BIAS", "LIN(v)", "WeightedVec", "Paced"]\nbootstraps = ["LIN(v)"]'
SMALL_TASKS = ("--task-seconds", "0.000001")
_DASK = [sys.executable, "-m", "dask"]
_NO_DASHBOARD = ("--no-dashboard", "--dashboard-address=127.0.0.1:0")


def paced_grid(folder, block=METHODS, protocol="", **options):
    folder.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("paced.py"), folder)
    protocol = f"trials = 4\nn_known = [1, 20]\n{protocol}"
    return write_grid(
        folder, block, protocol, 'plugins = ["paced.py"]', **{"source": "synthetic-60"} | options
    )


def until(condition, seconds=PATIENCE, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"{condition.__code__} is still false after {seconds} s"
        time.sleep(pause)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Process(subprocess.Popen):
    def __init__(self, command, log, env):
        self.log = log
        with log.open("w") as errors, log.with_suffix(".out").open("w") as results:
            super().__init__(
                list(map(str, command)),
                stdout=results,
                stderr=errors,
                env=env,
                cwd=log.parent,
                start_new_session=True,
                # A shell's background job ignores Ctrl-C, and its children would too.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def said(self):
        return self.log.read_text()

    @property
    def output(self):
        return self.log.with_suffix(".out").read_text()

    def ends(self, status=0):
        assert self.wait(PATIENCE) == status, self.said
        assert "Traceback" not in self.said, self.said
        return self

    def family(self):
        """Its living processes, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) == self.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def kill_family(self):
        if self.family():
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()


class Processes:
    """Whatever it started is killed when its `with` ends."""

    def __init__(self, folder):
        self.folder, self.started = folder, []
        folder.mkdir(exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill_family()

    def start(self, *command, env=None, **variables):
        log = self.folder / f"{len(self.started)}.log"
        variables = {name: str(value) for name, value in variables.items()}
        self.started.append(Process(command, log, env or environment(TMPDIR=str(self.folder), **variables)))
        return self.started[-1]

    def fhcr(self, *arguments, **variables):
        return self.start(*COMMAND, *arguments, **variables)

    def scheduler(self, *options, protocol="tcp", **variables):
        port = free_port()
        place = "--host=127.0.0.1", f"--port={port}", f"--protocol={protocol}"
        process = self.start(*_DASK, "scheduler", *place, *_NO_DASHBOARD, *options, **variables)
        process.address = f"{protocol}://127.0.0.1:{port}"
        until(lambda: listens(port), pause=0.05)
        return process

    def worker(self, scheduler, *options, prefix=(), **variables):
        command = *_DASK, "worker", scheduler.address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny"
        return self.start(*prefix, *command, *_NO_DASHBOARD, *options, **variables)


class Gate:
    """The other side of `Paced`."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def __str__(self):
        return str(self.folder)

    def waiting(self, count=1):
        """The ids of the workers that have stopped, once there are so many."""
        until(lambda: len(list(self.folder.glob("waiting-*"))) >= count)
        return [int(path.name.removeprefix("waiting-")) for path in self.folder.glob("waiting-*")]

    def open(self):
        self.folder.rename(self.folder.with_name("opened"))
