"""Processes that run cases, so that a crash or a hang costs one case. Each is kept for the next, with its networks."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cardioseg.batch.record import CRASHED, TIMED_OUT, Trouble
from cardioseg.batch.task import Task
from cardioseg.channel import NO_WINDOW
from cardioseg.errors import InputError

COMMAND = [sys.executable, str(Path(__file__).with_name("case_process.py"))]

_IDLE_S = 30.0


class Ending(NamedTuple):
    """`trouble` is set if the process did not live to note the outcome itself."""

    seconds: float
    trouble: Trouble | None = None


class _Process:
    def __init__(self, threads: int) -> None:
        self._process = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # libraries name files there, and quote headers
            env={"OMP_NUM_THREADS": str(threads), "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": str(threads)} | os.environ,
            creationflags=NO_WINDOW,
        )

    def ask(self, task: Task) -> dict[str, str | None] | None:
        """The answer, or None if the process has ended."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError):
            self._process.stdin.write(f"{task.to_json()}\n".encode())
            self._process.stdin.flush()
            return next((json.loads(line) for line in self._process.stdout if line.startswith(b"{")), None)
        return None

    def stop(self) -> int:
        """Behind a launcher, it is the closing of the input that ends the real process. Returns the exit status."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        self._process.kill()
        return self._process.wait()


class Processes:
    """`run` may be called from many threads. Each call takes an idle process or starts one."""

    def __init__(self, threads: int) -> None:
        self._threads, self._closed = threads, False
        self._guard = threading.Lock()
        self._busy: set[_Process] = set()
        self._idle: dict[_Process, threading.Timer] = {}

    def run(self, task: Task) -> Ending:
        """Raises `InputError` for what would stop every case."""
        process, start, limit = self._take(), time.monotonic(), task.settings.timeout_s
        late = threading.Event()

        def end() -> None:
            late.set()
            process.stop()

        deadline = _timer(limit, end)
        answer = process.ask(task)
        deadline.cancel()
        self._give_back(process, reusable=answer is not None and not late.is_set())
        seconds = time.monotonic() - start
        if answer is None:
            hung = Trouble(TIMED_OUT, f"it was stopped after {limit / 60:g} min; --timeout allows more")
            died = Trouble(CRASHED, f"its process ended with status {process.stop()}, perhaps for lack of memory")
            return Ending(seconds, hung if late.is_set() else died)
        if answer["fatal"]:
            raise InputError(answer["fatal"])
        return Ending(seconds)

    def close(self) -> None:
        """End all processes, in mid-case too."""
        with self._guard:
            self._closed, every = True, [*self._busy, *self._idle]
        for process in every:
            process.stop()

    def trim(self) -> None:
        """Give back the memory of those that are idle."""
        for process in list(self._idle):
            self._retire(process)

    def _take(self) -> _Process:
        with self._guard:
            if self._closed:
                raise InputError("the batch was stopped")
            if self._idle:
                process, retirement = self._idle.popitem()
                retirement.cancel()
            else:
                process = _Process(self._threads)
            self._busy.add(process)
        return process

    def _give_back(self, process: _Process, *, reusable: bool) -> None:
        with self._guard:
            self._busy.remove(process)
            if reusable:  # on a cluster nobody may come to close it
                self._idle[process] = _timer(_IDLE_S, lambda: self._retire(process))

    def _retire(self, process: _Process) -> None:
        with self._guard:
            idle = self._idle.pop(process, None)
        if idle:
            process.stop()


def _timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer
