"""How each network is trained. Like a preset, a recipe is data."""

from dataclasses import dataclass, replace

from cardioseg.networks.presets import SHAPE_STAGES

_WARM_UP_STEPS = 30


@dataclass(frozen=True)
class Recipe:
    """One network's schedule.

    Attributes:
        loss: A key of `LOSSES`.
        optimiser: `muon`, `adam`, `sgd` or `adadelta`.
        schedule: The course of the rate: `trapezoid`, `poly`, `constant`, or constant once `warmed` up.
        clip: The longest that a gradient may be.
        kept: Which weights are saved: the running `mean`, the `last`, or the `best` by validation.
        every: The steps from one checkpoint and validation to the next.
        replay: Whether each sample is used a second time, a while later.
        frozen: The parts of the network that stay as they are.
    """

    steps: int
    rate: float = 0.012
    batch: int = 2
    loss: str = "compact"
    optimiser: str = "muon"
    schedule: str = "trapezoid"
    clip: float = 2.0
    kept: str = "mean"
    every: int = 100
    replay: bool = True
    frozen: tuple[str, ...] = ()

    def rate_factor(self, step: int) -> float:
        """A trapezoid falls over the second half only, so until then a run can be resumed with more steps."""
        left = 1 - step / self.steps
        warmed = min((step + 1) / _WARM_UP_STEPS, 1)
        return {"trapezoid": min(warmed, 2 * left), "warmed": warmed, "poly": left**0.9, "constant": 1.0}[self.schedule]


_SHAPES = Recipe(5000, loss="shape")
_AFRESH = {
    **{stage: Recipe(steps) for stage, steps in {"locator": 3000, "coarse": 5000, "root": 5000}.items()},
    **{stage: Recipe(steps) for stage, steps in {"fine": 36000, "cusps": 10000, "joint": 6000, "types": 3200}.items()},
    **dict.fromkeys((*SHAPE_STAGES, "shapes"), _SHAPES),
}
_TUNING_STEPS = {"locator": 40, "coarse": 160, "root": 120, "fine": 500, "cusps": 400, "joint": 240}
_PAPER = Recipe(200_000, 5e-5, 1, "heat maps", "adam", "warmed", float("inf"), "last", 1000, replay=False)
_NNUNET = replace(
    _PAPER, steps=250_000, rate=0.01, batch=2, loss="deep", optimiser="sgd", schedule="poly", clip=12, every=250
)
_POINTS = replace(
    _PAPER,
    steps=42_000,
    rate=0.1,
    batch=2,
    loss="dice",
    optimiser="adadelta",
    schedule="constant",
    kept="best",
    every=210,
)

RECIPES = {
    "compact": _AFRESH,
    # The type head was fitted on thousands of valves at once, which a few steps of two would only disturb.
    "tuning": {
        stage: replace(recipe, steps=_TUNING_STEPS.get(stage, 200), rate=0.002, frozen=("type_head",))
        for stage, recipe in _AFRESH.items()
    },
    "paper": {"coarse": _PAPER, "root": _NNUNET, "fine": _PAPER, "cusps": _NNUNET}
    | dict.fromkeys(SHAPE_STAGES, _POINTS),
}
