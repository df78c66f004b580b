"""The one worker process that all modules share.

A job is a generator that does a few milliseconds of work at each step. The console steps it in a loop and a
widget from a timer, so no thread is needed: inside Slicer one would starve. Closing the generator cancels the job.
"""

import atexit
import functools
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cardioseg import worker
from cardioseg.channel import ANSWER, NO_WINDOW
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume

_BYTES_AT_ONCE = 32 << 20
BUSY = "Another CardioSeg job is running. Wait for it, or cancel it."


class Step(NamedTuple):
    stage: str
    fraction: float


T = TypeVar("T")
Job = Generator[Step, None, T]


class WorkerError(RuntimeError):
    """The worker failed or died. The next job starts a new one."""


def finish(job: Job[T]) -> T:
    """Step a job to its end and return its answer."""
    try:
        while True:
            next(job)
            time.sleep(0.005)
    except StopIteration as end:
        return end.value
    finally:
        job.close()


def python_executable() -> str:
    """Slicer's own Python, which `sys.executable` need not be inside the application."""
    return shutil.which("PythonSlicer") or sys.executable


class Worker:
    def __init__(self, command: list[str] | None = None) -> None:
        self.command = command or [python_executable(), worker.__file__]
        self.process: subprocess.Popen[bytes] | None = None
        self.device: str | None = None
        self.busy, self._unread = False, b""
        self._token: str | None = None

    def start(self) -> None:
        """Start the process, unless it is running. This returns at once."""
        if self.process is not None and self.process.poll() is None:
            return
        self.stop()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as the process)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, stderr=self._log, bufsize=0, creationflags=NO_WINDOW
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        os.set_blocking(self._replies.fileno(), False)

    def stop(self) -> None:
        """PythonSlicer is only a launcher, so it is the closing of the input that ends the real process."""
        if self.process is not None:
            self._requests.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0.1)
            self.process.kill()
            self.process.wait()
            self._replies.close()
            self._log.close()
        self.process, self._unread, self._token = None, b"", None

    def warm_up(self) -> Job[str]:
        """Start the process and wait until it has named its device."""
        self.start()
        while self.device is None:
            if not self.busy:
                self._messages()
            yield Step("Starting", 0)
        return self.device

    def run(self, name: str, volume: Volume | None = None, *, token: str | None = None, **options: object) -> Job[Any]:
        """With a `token`, the worker keeps the volume, and the next job with that token need not hand it over."""
        if self.busy:
            raise WorkerError(BUSY)
        with tempfile.TemporaryDirectory(prefix="cardioseg-", ignore_cleanup_errors=True) as folder:
            self.busy, answered = True, False
            try:
                self.start()
                request: dict[str, object] = {"job": name, "folder": folder, "options": options}
                if volume is not None and (token is None or token != self._token):
                    request |= yield from _hand_over(volume, Path(folder) / worker.VOXELS)
                with suppress(OSError):  # it has died, which the next read reports with the cause
                    self._requests.write(json.dumps(request).encode() + b"\n")
                step = Step("Starting", 0)
                while True:
                    for message in self._messages():
                        answered = "done" in message or "error" in message
                        if "error" in message:
                            self._token = None
                            raise (InputError if message["wrong_input"] else WorkerError)(message["error"])
                        if "done" in message:
                            self._token = token or self._token
                            return pickle.loads((Path(folder) / ANSWER).read_bytes())
                        if "stage" in message:
                            step = Step(message["stage"], message["fraction"])
                    yield step
            finally:
                self.busy = False
                if not answered:
                    self.stop()

    def _messages(self) -> list[dict[str, Any]]:
        if self.process is None:
            raise WorkerError("The analysis was stopped.")
        ended = self.process.poll()
        *lines, self._unread = (self._unread + (self._replies.read(1 << 16) or b"")).split(b"\n")
        messages = [json.loads(line) for line in lines if line.startswith(b"{")]
        if ended is not None and not messages:
            self._log.seek(0)
            cause = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            self.stop()
            raise WorkerError(f"The analysis stopped unexpectedly (exit status {ended}). {cause}".strip())
        for message in messages:
            self.device = message.get("device", self.device)
        return messages


def _hand_over(volume: Volume, path: Path) -> Job[dict[str, object]]:
    slices = max(_BYTES_AT_ONCE // volume.array[0].nbytes, 1)
    with path.open("wb") as file:
        for start in range(0, len(volume.array), slices):
            volume.array[start : start + slices].tofile(file)
            yield Step("Starting", 0)
    grid = volume.grid
    return {
        "shape": grid.shape,
        "origin": grid.origin.tolist(),
        "steps": grid.steps.tolist(),
        "dtype": volume.array.dtype.str,
        "tags": dict(volume.tags),
    }


@functools.cache
def shared_worker() -> Worker:
    shared = Worker()
    atexit.register(shared.stop)
    return shared
