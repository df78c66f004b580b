"""Seconds and peak memory of each job through each interface, on three sizes of input. Run it on a quiet machine."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.interfaces import INTERFACES, SIZES, inputs_of

JOBS = ("valve", "measure", "chambers", "report", "batch", "all phases")


def watched(*arguments):
    """A Python process's output, and the time and the gigabytes of all its processes, four times a second."""
    memory = []
    with tempfile.TemporaryFile() as output:
        with psutil.Popen([sys.executable, *arguments], stdout=output, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    held = sum(own.memory_info().rss for own in (process, *process.children(recursive=True)))
                    memory.append((time.time(), held / 1e9))
                time.sleep(0.25)  # oftener, and the watching would slow what is watched
        if process.returncode:
            raise SystemExit(f"{arguments} ended with status {process.returncode}")
        output.seek(0)
        return output.read().decode(), memory


def measured(interface, size, *last_job):
    inputs_of(size)
    output, memory = watched("-m", "benchmarks.interfaces", interface, size, *last_job)
    spans = (json.loads(line) for line in output.splitlines() if line.startswith('["'))
    return {
        job: (end - start, max(gb for at, gb in memory if start - 0.2 < at < end + 0.2)) for job, start, end in spans
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES), help="with none, there is no table")
    parser.add_argument("--floor", type=Path, help="a script that prints the seconds of the published networks' passes")
    options = parser.parse_args()
    if options.floor:
        floor = float(subprocess.check_output([sys.executable, options.floor]))
        print(f"The published networks alone: {floor:.1f} s")
        for interface in ("command", "widget"):
            times, peaks = zip(*(measured(interface, "usual", "valve")["valve"] for _ in range(5)), strict=True)
            median = statistics.median(times)
            spread = f"{min(times):.2f}-{max(times):.2f}"
            print(
                f"valve, {interface}: {median:.2f} s ({spread}), {floor / median:.1f} times faster; {max(peaks):.2f} GB"
            )
    table = {(interface, size): measured(interface, size) for size in options.sizes for interface in INTERFACES}
    for job in JOBS if table else ():
        for size in options.sizes:
            costs = (table[interface, size].get(job) for interface in INTERFACES)
            print(f"| {job}, {size} |", " | ".join(f"{c[0]:.2f} s, {c[1]:.1f} GB" if c else "" for c in costs), "|")


if __name__ == "__main__":
    main()
