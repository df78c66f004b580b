"""The command line. Each command imports what it needs, so that `--help` and `measure` start without torch."""

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import cardioseg
from cardioseg.anatomy import CHAMBERS, VALVE_TYPES
from cardioseg.batch import command as batch
from cardioseg.cycle import PINS
from cardioseg.errors import InputError
from cardioseg.training import command as training

if TYPE_CHECKING:
    from cardioseg.geometry.volume import Volume
    from cardioseg.io.listing import Series
    from cardioseg.results import Result

WRONG_INPUT, REFUSED = 2, 3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}, not {text}")
        return int(text)

    return whole_number


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cardioseg", description=cardioseg.__doc__)
    parser.add_argument("--version", action="version", version=f"cardioseg {cardioseg.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], int], summary: str, default: str | None = None
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="DIR",
            default=default,
            required=default is None,
            help="folder to write into",
        )
        added.set_defaults(run=run)
        return added

    demo = command("demo", _demo, "simulate a CT and run the valve job on it", "cardioseg-demo")
    demo.set_defaults(start=None, series=None, phase=None, systole=None, diastole=None, dicom=False)
    valve = command("valve", _valve, "find, segment and measure the aortic valve in a contrast CT")
    valve.add_argument(
        "--start", type=float, nargs=3, metavar=("L", "P", "S"), help="a point in the root, if the search fails"
    )

    chambers = command("chambers", _chambers, "segment the four heart chambers, from points on their borders or none")
    for chamber in CHAMBERS:
        border = f"points on the {chamber.name.lower()}'s border: .mrk.json, .fcsv or CSV"
        chambers.add_argument(f"--{chamber.key}", type=Path, metavar="FILE", help=border)
    chambers.add_argument("--shape-only", action="store_true", help="use the points alone, 6 or more for a chamber")
    chambers.add_argument("--height", type=float, metavar="CM", help="with --weight, for indexed volumes")
    chambers.add_argument("--weight", type=float, metavar="KG", help="with --height, for indexed volumes")
    for scanning in (valve, chambers):
        scanning.add_argument("ct", type=Path, metavar="CT", help="NIfTI, NRRD or MetaImage file, or DICOM folder")
        for pin in PINS:
            scanning.add_argument(f"--{pin}", metavar="PHASE", help=f"of several phases, the one to take as {pin}")

    measure = command("measure", _measure, "measure edited or outside labels")
    measure.add_argument(
        "segmentation", type=Path, metavar="SEGMENTATION", help=".seg.nrrd, or labels 1 lumen, 2 RCC, 3 LCC, 4 NCC"
    )
    measure.add_argument("--landmarks", type=Path, required=True, metavar="FILE", help=".mrk.json")
    measure.add_argument("--ct", type=Path, metavar="CT", help="the scan, for calcium and to check the cusps")
    measure.add_argument("--confirm", action="store_true", help="give withheld values, marked as set by the reader")
    for root in (valve, measure):
        root.add_argument("--calcium-threshold", type=float, metavar="HU", help="default: to suit the contrast")
        root.add_argument("--virtual-valve", type=float, metavar="MM", help="its diameter; default: from the area")
        root.add_argument("--lvot-depth", type=float, metavar="MM", help="below the annulus; default: 4")
        root.add_argument("--valve-type", choices=[each.key for each in VALVE_TYPES], help="default: as recognised")
    for reading in (valve, chambers, measure):
        reading.add_argument("--series", help="which series of a DICOM folder, if none is clearly the best")
        reading.add_argument("--phase", help="one cardiac phase, as 75%%, 300ms or a number, in place of all")
        reading.add_argument(
            "--dicom", action="store_true", help="also write a DICOM segmentation and report, which name the patient"
        )

    batch.add_arguments(command("batch", batch.run, batch.SUMMARY))

    simulate = command("simulate", _simulate, "write simulated cases with exact answers")
    simulate.add_argument("-n", "--count", type=_at_least(1), required=True, help="number of cases")
    kind = simulate.add_mutually_exclusive_group()
    kind.add_argument("--chambers", action="store_true", help="whole hearts with their chambers, not valves")
    kind.add_argument("--mixed", action="store_true", help="valves of every type, on scans from good to unusable")

    train = command("train", training.run, training.SUMMARY, default="")
    train.set_defaults(output=None)
    training.add_arguments(train)

    evaluate = command("evaluate", _evaluate, "score results against reference labels, as the papers do")
    evaluate.add_argument("--reference", type=Path, required=True, metavar="DIR", help="a folder of labelled cases")
    evaluate.add_argument("--prediction", type=Path, required=True, metavar="DIR", help="cases of the same names")

    for simulating in (simulate, train):
        simulating.add_argument(
            "--hearts",
            type=Path,
            nargs="+",
            default=[],
            metavar="PATH",
            help="whole-heart label maps, or folders of them",
        )
        simulating.add_argument("--seed", type=_at_least(0), default=0)
    for running in (demo, valve, chambers, measure, train):
        running.add_argument(
            "--device",
            default="auto",
            help="auto (default), cpu, cuda or cuda:N" if running is not measure else argparse.SUPPRESS,
        )
    for running in (demo, valve, chambers, measure):
        running.add_argument("--label", default="", help="the case's label, for the head of the report")
        running.add_argument("--overwrite", action="store_true", help="set aside a corrected result, or another scan's")
        running.add_argument(
            "--weights",
            type=Path,
            metavar="DIR",
            help="weights to use instead of the shipped ones" if running is not measure else argparse.SUPPRESS,
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 for a result, 2 for a wrong call or unreadable input and 3 for a refused scan."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a folder's name may be beyond the locale's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = _parser().parse_args(arguments)
        return int(options.run(options))
    except (InputError, OSError) as error:
        _say(f"cardioseg: {error}")
        return WRONG_INPUT
    except KeyboardInterrupt:
        return 130


def run() -> NoReturn:
    """The program itself, which may set up and end its process as suits it."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin on the cores that torch needs
    status = main()
    if sys.argv[1:2] not in (["valve"], ["chambers"]):
        sys.exit(status)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # every file is closed, and taking torch apart would add a tenth to the job


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _finish(result: "Result", options: argparse.Namespace, series: "Series | None") -> int:
    from cardioseg.measure.titles import number

    if device := result.provenance.settings.get("device"):
        _say(f"Ran on: {device}")
    folder = result.save(options.output, label=options.label, overwrite=options.overwrite)
    if result.cycle:
        print(f"Phases: {result.provenance.settings['phase']}")
    if result.status != "refused":
        for key, measurement in result.measurements.items():
            value = (
                f"  none  ({measurement.reason})"
                if measurement.value is None
                else f"{number(measurement):>6} {measurement.unit}"
            )
            print(f"{key:28}{value}")
    for finding in result.findings:
        _say(f"{'Refused' if result.status == 'refused' else 'Review'}: {finding.message}")
    print(f"Results are in {folder}")
    if options.dicom and series and result.status != "refused":
        from cardioseg.io.dicom.export import write_dicom

        print(f"DICOM files, which name the patient, are in {write_dicom(result, series, folder)}")
    return REFUSED if result.status == "refused" else 0


def _chosen_series(options: argparse.Namespace) -> "Series":
    from cardioseg.io.images import find_series

    series = find_series(options.ct, series=options.series, phase=options.phase)
    if options.dicom:
        from cardioseg.io.dicom.export import stack_of

        stack_of(series.phases[0])  # so that another format is refused before the work
    if series.phases[0].tags or series.reason:
        _say(f"Reading series {series}" + (f", {series.reason}" if series.reason else ""))
    return series


def _read_while_importing(series: "Series", module: str) -> "Volume | Series":
    """Reading a scan and importing torch each take a second or two. Several phases are read as they are run."""
    if len(series.phases) > 1:
        return series
    interval = sys.getswitchinterval()
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(series.phases[0].read)
        gc.disable()  # importing makes a great many objects and no garbage
        sys.setswitchinterval(1e-4)  # nor does it ever let the reader in of its own accord
        try:
            for name in (module, "cardioseg.report.folder"):
                importlib.import_module(name)
        finally:
            sys.setswitchinterval(interval)
            gc.freeze()
            gc.enable()
    return reading.result()


def _progress(stage: str, done: float) -> None:
    _say(f"[{done:4.0%}] {stage}")


def _choices(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given. The demo has none."""
    units = {"calcium_threshold": "_hu", "virtual_valve": "_mm", "lvot_depth": "_mm", "valve_type": ""}
    return {option + unit: getattr(options, option, None) for option, unit in units.items()}


def _valve(options: argparse.Namespace) -> int:
    ct = _read_while_importing(series := _chosen_series(options), "cardioseg.valve.job")
    result = cardioseg.segment_valve(
        ct,
        device=options.device,
        weights=options.weights,
        systole=options.systole,
        diastole=options.diastole,
        start_lps=options.start,
        progress=_progress,
        **_choices(options),
    )
    return _finish(result, options, series)


def _chambers(options: argparse.Namespace) -> int:
    result = cardioseg.segment_chambers(
        _read_while_importing(series := _chosen_series(options), "cardioseg.chambers.job"),
        systole=options.systole,
        diastole=options.diastole,
        **{chamber.key: getattr(options, chamber.key) for chamber in CHAMBERS},
        shape_only=options.shape_only,
        height_cm=options.height,
        weight_kg=options.weight,
        device=options.device,
        weights=options.weights,
        progress=_progress,
    )
    return _finish(result, options, series)


def _measure(options: argparse.Namespace) -> int:
    from cardioseg.io.choice import only_phase
    from cardioseg.measure.job import measure_valve

    if options.ct is None and (options.series or options.phase or options.dicom):
        raise InputError("--series, --phase and --dicom need --ct")
    series = options.ct and _chosen_series(options)
    choices = _choices(options) | {"confirmed": options.confirm or None}
    result = measure_valve(options.segmentation, options.landmarks, ct=series and only_phase(series).read(), **choices)
    return _finish(result, options, series)


def _demo(options: argparse.Namespace) -> int:
    from cardioseg.simulation.files import write_example

    _say("Simulating a CT")
    options.ct = write_example(options.output)
    return _valve(options)


def _simulate(options: argparse.Namespace) -> int:
    from cardioseg.simulation.files import read_hearts, write_cases

    hearts = read_hearts(options.hearts)
    kind = {"chambers": options.chambers, "mixed": options.mixed}
    for folder in write_cases(options.output, options.count, options.seed, hearts, **kind):
        print(folder, flush=True)
    return 0


def _evaluate(options: argparse.Namespace) -> int:
    summary = cardioseg.evaluate(options.reference, options.prediction, options.output, report=_say)
    for line in (*summary["remarks"], *("{case}, {job}: {reason}".format(**c) for c in summary["without_prediction"])):
        _say(line)
    print(f"Cases: {summary['cases']}. Withheld values: {summary['withheld_values']}.")
    if (error := summary["landmark_error_mm"]["mean"]) is not None:
        print(f"Mean landmark error: {error:.2f} mm")
    for key, scores in summary["segments"].items():
        print(f"Mean Dice, {key}: {scores['dice']['mean']:.3f}")
    print(f"Results are in {options.output}")
    return 0
