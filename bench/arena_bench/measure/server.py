"""Driving a server from outside: its clients are neither preloaded nor measured."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from arena_bench.cases import Server
from arena_bench.measure.streams import last_line

_POLL_SECONDS = 0.02
_PROBE_SECONDS = 2  # for `ready` to answer before the server starts, and then for the server to find its port taken
_DEATH_SECONDS = 0.2  # a load that fails because the server died may end before the launcher does
READY_SECONDS = 30  # unless the run has a time-out


@dataclass(frozen=True)
class Reply:
    status: int | None  # None if it was cut short
    last_line: str


def _shell(script: str, go_on: Callable[[], bool]) -> Reply:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            script, shell=True, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        ) as shell,
    ):
        handle = os.pidfd_open(shell.pid)
        try:
            while not (ended := select.select([handle], [], [], _POLL_SECONDS)[0]) and go_on():
                pass
        finally:
            os.close(handle)
            with suppress(ProcessLookupError):  # the shell is not reaped yet, so the group's number is still its own
                os.killpg(shell.pid, signal.SIGKILL)
        status = shell.wait()
        return Reply(status if ended else None, last_line(log))


def _until(seconds: float, condition: Callable[[], bool] = lambda: True) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline and condition()


def _sleep_while(go_on: Callable[[], bool]) -> None:
    while go_on():
        time.sleep(_POLL_SECONDS / 4)


class Visit:
    """One life of a server. Make it before the server starts."""

    def __init__(self, server: Server, ready_seconds: float) -> None:
        self._server = server
        self._ready_seconds = ready_seconds
        self.answered_before = bool(server.ready) and _shell(server.ready, _until(_PROBE_SECONDS)).status == 0
        self.was_ready = False
        self.last_words = ""  # of the check for readiness, or of the load
        self.load_status: int | None = 0
        self._load = (0.0, 0.0)

    def drive(self, alive: Callable[[], bool]) -> None:
        if self.answered_before:  # if the answer is another server's, ours will die, and the other must get no load
            _sleep_while(_until(_PROBE_SECONDS, alive))
        self.was_ready = self._await_readiness(_until(self._ready_seconds, alive))
        if not self.was_ready:
            return
        began = time.monotonic()
        reply = _shell(self._server.load, alive)
        self._load = (began, time.monotonic())
        self.load_status, self.last_words = reply.status, reply.last_line
        _sleep_while(_until(self._server.idle_seconds if reply.status == 0 else _DEATH_SECONDS, alive))

    def _await_readiness(self, go_on: Callable[[], bool]) -> bool:
        while go_on():
            reply = _shell(self._server.ready, go_on)
            if reply.status == 0:
                return True
            self.last_words = reply.last_line or self.last_words
            time.sleep(_POLL_SECONDS / 2)
        return False

    def findings(self, started: float, timeline: list[tuple[float, int, int]]) -> dict[str, float]:
        """The fields that a server adds to a sample. The timeline's last point is the end of the idle time."""
        began, ended = self._load
        found = {"load_seconds": ended - began}
        if timeline:
            times, _, sizes = np.array(timeline).T
            during_load = np.interp(np.linspace(began, ended, 1000), times + started, sizes)
            found["peak_proportional_bytes"] = int(sizes.max())
            found["mean_proportional_bytes"] = int(during_load.mean())
            found["idle_proportional_bytes"] = int(sizes[-1])
        return found
