"""A job on 512 x 512 x 2000 voxels against 512 x 512 x 200, apart from reading them. Run it on a quiet machine."""

import argparse
import statistics
import tempfile
import time

import cardioseg
from benchmarks.inputs import scan
from cardioseg.io.images import read_ct


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=["valve", "chambers"], default="valve")
    segment, medians = getattr(cardioseg, f"segment_{parser.parse_args().job}"), []
    for path in (scan("usual"), scan("long")):
        start = time.perf_counter()
        ct, times = read_ct(path), [time.perf_counter()]
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                (result := segment(ct)).save(folder)
            assert result.status != "refused"
            times.append(time.perf_counter())
        medians.append(statistics.median(map(float.__sub__, times[1:], times)))
        print(f"{path.name}: reading {times[0] - start:.1f} s, the rest {medians[-1]:.1f} s")
    print(f"beyond reading: {medians[1] / medians[0]:.1f} times as long")


if __name__ == "__main__":
    main()
