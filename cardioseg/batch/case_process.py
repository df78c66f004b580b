"""The process that runs cases, one after another. Each request is a task; the answer names what stops the batch."""

import faulthandler
import signal
import sys
from pathlib import Path

GRACE_S = 10


def main() -> None:
    from cardioseg.channel import open_channel
    from cardioseg.errors import InputError

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the coordinator's to handle
    requests, reply = open_channel()
    for request in requests:
        # This watchdog needs no GIL. It ends a hang that the coordinator cannot reach behind Slicer's launcher.
        faulthandler.dump_traceback_later(request["settings"]["timeout_s"] + GRACE_S, exit=True)
        try:
            from cardioseg.batch.task import Task
            from cardioseg.batch.work import run_case

            run_case(Task.from_json(request))
            reply(fatal=None)
        except InputError as error:
            reply(fatal=str(error))
        except (ImportError, OSError) as error:
            reply(fatal=f"the batch cannot go on ({error}); finished cases are kept for a rerun")
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])  # the package may be neither installed nor on the path
    main()
