"""Ctrl-C at an awkward moment."""

import subprocess
import sys

from tests.command import environment

IN_A_FINALISER = """
import signal, threading
import fhcr_dask.cli

class Future:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def command(prog_name):
    try:
        Future()
        threading.Event().wait(30)
    except KeyboardInterrupt:
        print("stopped")

signal.signal(signal.SIGINT, signal.default_int_handler)
fhcr_dask.cli.app = command
fhcr_dask.cli.main()
"""


def test_ctrl_c_in_a_finaliser_still_stops_the_command():
    command = [sys.executable, "-c", IN_A_FINALISER]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped\n", "")
