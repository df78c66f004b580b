"""How a process of ours is given work: one JSON request a line, answered in JSON lines.

Each request gets any number of `stage` lines, and one `done` or `error`. It names a job and a private folder, which
holds the pickled answer. The process ends the moment its input closes, even mid-job: that is how it is cancelled, and
why it cannot outlive its parent.
"""

import json
import os
import pickle
import queue
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cardioseg.errors import InputError

ANSWER = "answer.pickle"
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)

Reply = Callable[..., None]


def _listen(requests: BinaryIO, waiting: "queue.Queue[bytes]") -> None:
    for line in requests:
        waiting.put(line)
    os._exit(0)


def open_channel() -> tuple[Iterator[dict[str, Any]], Reply]:
    """The requests as they come, and the way to answer. From here on, the process ends when its input closes."""
    # The pipes move to descriptors of their own: a library's stray print cannot then break the protocol, and on
    # Windows a library that is being loaded does not wait for ever on a standard input that we are reading.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin on the cores that torch needs
    waiting: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()

    def reply(**message: object) -> None:
        print(json.dumps(message), file=replies, flush=True)

    return map(json.loads, iter(waiting.get, b"")), reply


def serve(jobs: object, requests: Iterator[dict[str, Any]], reply: Reply) -> None:
    """Answer each request with the method of `jobs` that it names."""
    for request in requests:
        try:
            run = getattr(jobs, request["job"])
            answer = run(request, lambda stage, done: reply(stage=stage, fraction=done), **request["options"])
            (Path(request["folder"]) / ANSWER).write_bytes(pickle.dumps(answer))
            reply(done=True)
        except Exception as error:
            wrong_input = isinstance(error, InputError)
            reply(error=str(error) if wrong_input else repr(error), wrong_input=wrong_input)
