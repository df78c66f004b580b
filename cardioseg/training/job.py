"""Training as users call it: one set of weights, or the papers' cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cardioseg.anatomy import CHAMBERS
from cardioseg.chambers.job import segment_chambers
from cardioseg.datasets.entries import find_entries
from cardioseg.datasets.reading import read_result
from cardioseg.errors import InputError
from cardioseg.evaluation.comparison import Comparison, compare
from cardioseg.evaluation.files import PAGE, require_room, write_evaluation
from cardioseg.evaluation.tables import Tables
from cardioseg.geometry.masks import surface_lps
from cardioseg.io.files import write_whole
from cardioseg.io.hounsfield import without_padding
from cardioseg.io.images import read_ct
from cardioseg.io.tables import as_csv, one_line
from cardioseg.jobs import JOBS
from cardioseg.measure.chambers import volume_key
from cardioseg.results import Result
from cardioseg.simulation.chest import real_chest
from cardioseg.simulation.clicks import clicks
from cardioseg.simulation.files import read_hearts
from cardioseg.simulation.heart import Heart
from cardioseg.training import splits
from cardioseg.training.cases import Case, read_cases
from cardioseg.training.settings import FOLDS, Settings, job_of
from cardioseg.training.sources import TRAINING_STREAM, Simulator
from cardioseg.training.stage import Trainer
from cardioseg.valve.job import segment_valve

_TEST_POINTS = 20
_PROCEDURAL_HEARTS = 16
_PROCEDURAL_BESIDE_REAL_CHAMBERS = 3  # their chambers are mere tubes

Report = Callable[[str], None]


def train(
    networks: str | Sequence[str], output: str | PathLike[str], *, report: Report = print, **options: Any
) -> Path:
    """Train networks into a folder that the jobs take as their `weights`. The same call goes on where it was stopped.

    Args:
        networks: `valve`, `chambers` or single networks such as `fine`. With none, every job that the data has.
        output: The folder. Each fold gets a subfolder, and so does each of several numbers of points.
        report: Called with each line of progress.
        options: The fields of `Settings`, such as `data`, `preset` and `folds`.

    Raises:
        InputError: The options do not fit, or the data set has bad cases. The message names each.
    """
    options |= {name: Path(options[name]) for name in ("data", "start_from") if options.get(name)}
    settings, folder = Settings(**options), Path(output)
    for job, (stages, cases) in check(networks, settings, report).items():
        simulator, counts = _simulator(settings, job), settings.point_counts(job)
        for points in counts:
            own = folder / f"points_{points}" if len(counts) > 1 else folder
            if settings.folds:
                _cross_validate(Trainer(settings, own, simulator, report, cases, points=points), job, stages)
                continue
            trainer = Trainer(settings, own, simulator, report, cases, points=points)
            for stage in stages:
                trainer.train(stage)
    return folder


def check(networks: str | Sequence[str], settings: Settings, report: Report) -> dict[str, tuple[list[str], list[Case]]]:
    """By job, the networks to train and the good cases."""
    names = [networks] if isinstance(networks, str) else list(networks)
    if settings.data and not names:
        names = [job for job in JOBS if any(entry.labels for entry in find_entries(settings.data, job))]
    if not names:
        raise InputError(f"{settings.data} holds no labelled cases" if settings.data else "name a network to train")
    by_job = defaultdict(list)
    for stage in settings.stages(names):
        by_job[job_of(stage)].append(stage)
    if settings.data is None:
        return {job: (stages, []) for job, stages in by_job.items()}
    read = {job: read_cases(settings.data, job, stages, report) for job, stages in by_job.items()}
    bad = list(dict.fromkeys(line for _, lines in read.values() for line in lines))
    if bad and not settings.skip_bad:
        raise InputError("\n  ".join(["mend these cases, or leave them out with --skip-bad:", *bad]))
    if empty := [job for job, (cases, _) in read.items() if not cases]:
        raise InputError(f"{settings.data} holds no good case with a {empty[0]} folder")
    return {job: (stages, read[job][0]) for job, stages in by_job.items()}


def _simulator(settings: Settings, job: str) -> Simulator:
    if not settings.simulated_share:
        return Simulator()
    chests = []
    for path, *valve in settings.chests:
        try:
            position = np.array(valve, float)
        except ValueError as error:
            raise InputError(f"the valve of {path} must be three numbers, not {' '.join(valve)}") from error
        chests.append(real_chest(read_ct(path), position))
    rng = np.random.default_rng([TRAINING_STREAM, settings.seed])
    hearts = [Heart.from_labels(rng, labels) for labels in read_hearts(list(map(Path, settings.hearts)))]
    made_up = _PROCEDURAL_BESIDE_REAL_CHAMBERS if hearts and job == "chambers" else _PROCEDURAL_HEARTS
    return Simulator([*hearts, *(Heart.procedural(rng) for _ in range(made_up))], chests)


def _cross_validate(whole: Trainer, job: str, stages: Sequence[str]) -> None:
    """Train each fold, run the job on its test cases, and evaluate them all together."""
    settings, cases = whole.settings, whole.training
    which = "" if len(set(settings.folds)) == FOLDS else "".join(f"_{fold}" for fold in ("fold", *settings.folds))
    evaluation = whole.folder / f"evaluation_{job}{which}"
    parts = splits.parts_of([case.facts for case in cases], settings.seed)
    roles = {fold: [splits.role(part, fold) for part in parts] for fold in range(1, FOLDS + 1)}
    require_room(evaluation)
    comparisons = []
    for fold in settings.folds:
        training, validation, test = (
            [case for case, own in zip(cases, roles[fold], strict=True) if own == role]
            for role in (splits.TRAINING, splits.VALIDATION, splits.TEST)
        )
        folder = whole.folder / f"fold_{fold}"
        whole.report(f"Fold {fold}: {len(training)} cases to train, {len(validation)} to validate, {len(test)} to test")
        trainer = Trainer(settings, folder, whole.simulator, whole.report, training, validation, whole.points)
        for stage in stages:
            trainer.train(stage)
        comparisons += [_tested(case, trainer, stages, whole.folder / "predictions") for case in test]
    rows = [{"case": case.entry.name} | {f"fold_{n}": roles[n][i] for n in roles} for i, case in enumerate(cases)]
    write_whole(whole.folder / f"splits_{job}.csv", as_csv(list(rows[0]), rows))
    write_evaluation(Tables(comparisons), [f"The test cases of folds {list(settings.folds)}."], evaluation)
    whole.report(f"The evaluation is in {evaluation / PAGE}")


def _tested(case: Case, trainer: Trainer, stages: Sequence[str], predictions: Path) -> Comparison:
    """Shape networks trained without `joint` get random points and no image. All else gets the image alone."""
    entry, ct, name = case.entry, case.entry.read_ct(), one_line(case.entry.name)
    trainer.report(f"Testing {name}")
    reference = read_result(entry, without_padding(ct), trusted=True)
    options: dict[str, Any] = {"weights": trainer.folder, "device": trainer.settings.device}
    chambers = [] if "joint" in stages else [chamber for chamber in CHAMBERS if chamber.key in stages]
    if chambers and (labels := reference.labels):
        rng = np.random.default_rng([trainer.settings.seed, int(case.digest[:8], 16)])
        options |= {c.key: clicks(rng, surface_lps(labels, c.label), trainer.points or _TEST_POINTS) for c in chambers}
        options["shape_only"] = True
        own = replace(labels, array=labels.array * np.isin(labels.array, [chamber.label for chamber in chambers]))
        volumes = {key: reference.measurements[key] for key in map(volume_key, chambers)}
        reference = replace(reference, labels=own, measurements=volumes)
    try:
        prediction: Result = (segment_valve if entry.job == "valve" else segment_chambers)(ct, **options)
    except InputError as error:
        trainer.report(str(error))  # it may hold a path, which is not for the report
        return compare(name, reference, "the job could not use it", case.facts.group)
    prediction.save(predictions / entry.name.replace("/", "_"))
    return compare(name, reference, prediction, case.facts.group)
