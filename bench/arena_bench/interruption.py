"""Ctrl-C, SIGTERM and SIGHUP all end the measuring once, and never the saving of what was measured.

timeout(1) signals twice, first its child and then its whole group, and people press Ctrl-C more than once.
"""

import signal
from dataclasses import dataclass

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class _State:
    is_requested: bool = False
    is_held: bool = False


_state = _State()


def _hear(*_: object) -> None:
    if not (_state.is_requested or _state.is_held):
        _state.is_requested = True
        raise KeyboardInterrupt


def listen() -> None:
    """A signal that the caller ignores, as nohup does, stays ignored."""
    _state.is_requested = _state.is_held = False
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _hear)


def check() -> None:
    """Raises the interruption again, since Python drops an exception that lands in a finalizer."""
    if _state.is_requested:
        raise KeyboardInterrupt


def hold() -> None:
    """From now on, signals do nothing."""
    _state.is_held = True
