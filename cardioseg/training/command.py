"""`cardioseg train`."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from cardioseg.errors import InputError
from cardioseg.networks.presets import PRESETS, STAGES
from cardioseg.training.settings import FOLDS, GROUPS, Settings

SUMMARY = "fine-tune the networks on labelled cases, or train them afresh"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("networks", nargs="*", metavar="NETWORK", help=f"{', '.join([*GROUPS, *STAGES])}; default: all that --data has")
    add("--data", type=Path, metavar="DIR", help="a folder of labelled cases; without it, only simulated ones are used")
    add("--check", action="store_true", help="only check the data set, and name each bad case")
    add("--skip-bad", action="store_true", help="train on the good cases")
    add("--preset", choices=PRESETS, default="compact", help="default: %(default)s")
    add("--afresh", action="store_true", help="begin with random weights, not the shipped ones")
    add("--start-from", type=Path, metavar="PATH", help="a weights folder, or a file of any network, to begin with")
    add("--simulated", type=float, metavar="SHARE", help="of the samples, beside those of --data; default: 0.5")
    add("--fold", choices=[*map(str, range(1, FOLDS + 1)), "all"], help="split 6:2:2, then test and evaluate")
    add("--points", type=int, nargs="+", default=(), metavar="N", help="for the paper's chambers; default: its six")
    add("--steps", type=int, help="of each network; default: as its recipe has it")
    add("--batch", type=int, help="samples in a step")
    add("--rate", type=float, help="learning rate")
    real = "a real scan, and where its valve is, to set simulated hearts into"
    add("--chest", dest="chests", nargs=4, action="append", default=[], metavar=("CT", "L", "P", "S"), help=real)


def run(options: argparse.Namespace) -> int:
    options.folds = range(1, FOLDS + 1) if options.fold == "all" else [int(options.fold)] if options.fold else []
    given = {field.name: getattr(options, field.name) for field in fields(Settings)}
    settings = Settings(**given)
    if (options.data if options.check else options.output) is None:
        raise InputError("--check needs --data" if options.check else "-o is needed, for the weights")
    from cardioseg.training import job

    def report(line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    if options.check:
        for name, (_, cases) in job.check(options.networks, settings, report).items():
            print(f"{name}: {len(cases)} good cases of {len({case.facts.patient for case in cases})} patients")
    else:
        print(job.train(options.networks, options.output, report=report, **given))
    return 0
