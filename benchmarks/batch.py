"""What a case costs in a long batch, whether memory grows, and how long a rerun takes. Run it on a quiet machine."""

import argparse
import tempfile

from benchmarks.inputs import case_list
from benchmarks.speed import measured, watched


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=50, help="each reads and analyses the usual scan afresh")
    count = parser.parse_args().cases
    alone, _ = measured("command", "usual", "valve")["valve"]
    with tempfile.TemporaryDirectory() as folder:
        first, again = (
            watched("-m", "cardioseg", "batch", case_list("usual", count), "-o", folder)[1] for _ in range(2)
        )
    each = (first[-1][0] - first[0][0]) / count
    fifths = [max(gb for _, gb in first[n * len(first) // 5 : (n + 1) * len(first) // 5]) for n in range(5)]
    print(f"batch of {count}: {each:.2f} s a case, {each / alone:.0%} of a single command")
    print(f"peak memory of all its processes in each fifth of the run: {', '.join(f'{gb:.2f}' for gb in fifths)} GB")
    print(f"rerun with nothing to do: {again[-1][0] - again[0][0]:.1f} s")


if __name__ == "__main__":
    main()
