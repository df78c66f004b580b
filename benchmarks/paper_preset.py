"""A few steps of each published network at its full size and by its own recipe, on one sample of a simulated case."""

import argparse
import itertools
import resource
import time
from dataclasses import replace
from pathlib import Path

import torch

from cardioseg.networks.presets import PRESETS, weights_file
from cardioseg.networks.weights import build
from cardioseg.simulation.cases import Case
from cardioseg.simulation.heart_cases import HeartCase
from cardioseg.training import loop
from cardioseg.training.examples import example_of
from cardioseg.training.published_samples import foreground_greys
from cardioseg.training.recipes import RECIPES
from cardioseg.training.sources import Simulator, Sources


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a new folder for the weights")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--stages", nargs="+", default=["coarse", "root", "fine", "cusps", "lv"])
    options, case = parser.parse_args(), Case.gated(2005, 0)
    options.output.mkdir(parents=True)
    valve = example_of(ct := case.ct(case.ct_grid()), case.truth(ct.grid))
    heart = example_of(ct := HeartCase(case).ct(1.25), HeartCase(case).truth(ct))
    for stage in options.stages:
        torch.manual_seed(0)
        plan = replace(PRESETS["paper"][stage], points=50 * (stage == "lv"))
        plan = replace(plan, greys=foreground_greys(stage, [valve])) if stage in ("root", "cusps") else plan
        (sample,) = Sources(stage, plan, 0, Simulator()).validation([heart if stage == "lv" else valve])
        recipe, start = replace(RECIPES["paper"][stage], steps=options.steps), time.perf_counter()
        run = loop.Run(stage, recipe, weights_file(options.output, stage), lambda _, own=sample: itertools.repeat(own))
        *_, history = loop.train(build(plan), run, lambda _: None)
        losses = ", ".join(f"{sum(row.values()) - row['step']:.5g}" for row in history)
        cost = f"{(time.perf_counter() - start) / options.steps:.0f} s a step"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{stage}: {losses}; {cost}, {peak:.0f} GB so far", flush=True)


if __name__ == "__main__":
    main()
