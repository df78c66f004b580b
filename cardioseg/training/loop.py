"""The training loop. It needs only torch, numpy, scipy and safetensors."""

import copy
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch

from cardioseg.errors import InputError
from cardioseg.networks.device import reduced_precision
from cardioseg.networks.network import Network
from cardioseg.networks.weights import provenance_of, save_network
from cardioseg.training.checkpoint import Checkpoint, History
from cardioseg.training.folder import checkpoint_of
from cardioseg.training.losses import LOSSES, Parts
from cardioseg.training.optimiser import Optimisers
from cardioseg.training.recipes import Recipe
from cardioseg.training.samples import Sample

VALIDATION = "validation"
_REPLAY = 96
_ROWS = 200
_REPORT_EVERY_S, _SAVE_EVERY_S = 30, 600


@dataclass(frozen=True)
class Run:
    """One network's training.

    Attributes:
        output: The weights file. Its checkpoint lies beside it.
        samples_from: An endless source, seeded by the step at which it starts.
        identity: See `Checkpoint`.
        provenance: What the weights file says of its making.
    """

    stage: str
    recipe: Recipe
    output: Path
    samples_from: Callable[[int], Iterator[Sample]]
    validation: Sequence[Sample] = ()
    identity: str = ""
    provenance: Mapping[str, str] = field(default_factory=dict)


def train(network: Network, run: Run, report: Callable[[str], None]) -> Iterator[History]:
    """Train on the network's device, going on from the checkpoint if there is one. Yields after each checkpoint."""
    recipe, kept = run.recipe, copy.deepcopy(network).eval()
    optimisers = Optimisers(
        network.train(), recipe, scaled=reduced_precision(network.device, learning=True) is torch.float16
    )
    parts = {"network": network, "average": kept} | optimisers.by_name
    state = Checkpoint(checkpoint_of(run.output), run.identity, parts)
    state.restore()
    first, started = state.step, time.monotonic()
    reported = saved = started
    batches, recent, unreported = _batches(run.samples_from(first), recipe), History(), History()
    for step in range(first + 1, recipe.steps + 1):
        batch = next(batches)
        with _without_denormals():
            losses = _losses(network, recipe, batch)
            recent.append({name: loss.item() for name, loss in losses.items()})
            if not math.isfinite(sum(recent[-1].values())):
                raise InputError(f"the loss of {run.stage} is not a number at step {step}; try a lower --rate")
            optimisers.step(torch.stack(list(losses.values())).sum(), recipe.rate_factor(step - 1))
        if recipe.kept == "mean":
            for mean, current in zip(kept.parameters(), network.parameters(), strict=True):
                mean.data.lerp_(current.data, max(0.01, 10 / (step + 9)))

        now = time.monotonic()
        saving = step % recipe.every == 0 or step == recipe.steps or now - saved > _SAVE_EVERY_S
        reporting = saving or now - reported > _REPORT_EVERY_S
        if reporting or len(recent) >= recipe.steps / _ROWS:
            state.history.append({"step": step} | _means(recent))
            unreported += recent
            recent.clear()
        if saving:
            _keep(network, kept, run, state.history)
            state.step, saved = step, now
            _save(kept, run, state)
        if reporting:
            shown = state.history[-1] | _means(unreported)
            figures = ", ".join(f"{name} {value:.3f}" for name, value in shown.items() if name != "step")
            unreported.clear()
            left, reported = (now - started) / (step - first) * (recipe.steps - step), now
            report(f"{run.stage} step {step}/{recipe.steps}: {figures}; {left / 60:.0f} min left")
        if saving:
            yield state.history
    if first >= recipe.steps:
        report(f"{run.stage} has had its {first} steps already; for other settings, choose another folder")
        if not run.output.exists() or provenance_of(run.output).get("steps") != str(first):
            _save(kept, run, state)


def _means(rows: History) -> dict[str, float]:
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}


@contextmanager
def _without_denormals() -> Iterator[None]:
    """They slow a step down badly. But while they are flushed, scipy's KDTree can recurse until the process dies."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _save(kept: Network, run: Run, state: Checkpoint) -> None:
    state.save()
    save_network(kept, run.output, {**run.provenance, "steps": str(state.step)})


def _batches(samples: Iterator[Sample], recipe: Recipe) -> Iterator[list[Sample]]:
    """A simulated sample costs about as much to make as to learn from, which is why it may be used twice."""
    waiting: deque[Sample] = deque(maxlen=_REPLAY + recipe.batch)
    while True:
        again = [waiting.popleft() for _ in range(recipe.batch // 2)] if len(waiting) >= _REPLAY else []
        fresh = list(itertools.islice(samples, recipe.batch - len(again)))
        waiting.extend(fresh if recipe.replay and recipe.batch > 1 else ())
        yield fresh + again


def _losses(network: Network, recipe: Recipe, batch: Sequence[Sample]) -> Parts:
    stacked = Sample(*(torch.stack(column).to(network.device) for column in zip(*batch, strict=True)))
    return LOSSES[recipe.loss](network, network.answer(stacked.image), stacked)


@torch.no_grad()
def _keep(network: Network, kept: Network, run: Run, history: History) -> None:
    """Note the validation loss, and bring `kept` up to the weights that are to be saved."""
    is_best = True
    if run.validation:
        judged = kept if run.recipe.kept == "mean" else network.eval()
        losses = [sum(_losses(judged, run.recipe, [sample]).values()) for sample in run.validation]
        loss = float(sum(losses) / len(losses))
        is_best = all(loss < row.get(VALIDATION, math.inf) for row in history)
        history[-1][VALIDATION] = loss
        network.train()
    if run.recipe.kept == "last" or (run.recipe.kept == "best" and is_best):
        kept.load_state_dict(network.state_dict())
