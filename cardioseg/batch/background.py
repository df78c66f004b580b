"""The process that coordinates a batch for 3D Slicer. It ends when its input closes, and its cases end with it."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


class _Jobs:
    def batch(self, _request: dict[str, Any], progress: Callable[[str, float], None], **options: Any) -> object:
        from cardioseg.batch.run import run_batch
        from cardioseg.errors import InputError

        try:
            return run_batch(progress=progress, **options)
        except OSError as error:
            raise InputError(str(error)) from error


def main() -> None:
    from cardioseg.channel import open_channel, serve

    serve(_Jobs(), *open_channel())


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    main()
