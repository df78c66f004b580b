"""What a user asks of a training, checked before any of it starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cardioseg.anatomy import FEWEST_POINTS
from cardioseg.errors import InputError
from cardioseg.networks.presets import CHAMBER_STAGES, PAPER_POINT_COUNTS, PRESETS, SHIPPED, STAGES, VALVE_STAGES

GROUPS = {"valve": VALVE_STAGES, "chambers": CHAMBER_STAGES}
FOLDS = 5
_SIMULATED_SHARE = 0.5


@dataclass(frozen=True)
class Settings:
    """The options of `cardioseg train`, by the same names. `steps`, `batch` and `rate` replace each recipe's.

    Attributes:
        chests: Each is the path of a CT and the three LPS coordinates of its aortic valve.
        simulated: The share of simulated samples beside those of `data`.
        folds: Which of the five to train and test. With none, every case is trained on.
        points: For the paper's chambers, the numbers of points; each gets networks of its own.
    """

    data: Path | None = None
    preset: str = "compact"
    afresh: bool = False
    start_from: Path | None = None
    steps: int | None = None
    batch: int | None = None
    rate: float | None = None
    simulated: float | None = None
    folds: Sequence[int] = ()
    points: Sequence[int] = ()
    hearts: Sequence[Path] = ()
    chests: Sequence[Sequence[str]] = ()
    skip_bad: bool = False
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        paper, share = self.preset == "paper", self.simulated
        rules = {
            f"the preset must be {' or '.join(PRESETS)}, not {self.preset!r}": self.preset in PRESETS,
            "--afresh and --start-from contradict each other": not (self.afresh and self.start_from),
            "the paper preset learns from --data; cardioseg simulate makes some": self.data or not paper,
            "--fold and --simulated need --data": self.data or not (self.folds or share is not None),
            f"--simulated must be from 0 to 0.95, not {share}": share is None or 0 <= share <= 0.95,
            "the paper preset learns from its data alone": not (paper and (share or self.hearts or self.chests)),
            "--points is for the paper preset; a compact network takes any number": paper or not self.points,
            f"--points must be from {FEWEST_POINTS} to 400": all(FEWEST_POINTS <= n <= 400 for n in self.points),
            f"--fold must be from 1 to {FOLDS}, or all": all(1 <= fold <= FOLDS for fold in self.folds),
            "--steps, --batch and --rate must be above 0": all(
                value is None or 0 < value < math.inf for value in (self.steps, self.batch, self.rate)
            ),
            f"{self.start_from} does not exist": not self.start_from or self.start_from.exists(),
        }
        if broken := [message for message, holds in rules.items() if not holds]:
            raise InputError(broken[0])

    @property
    def start(self) -> Path | None:
        """A weights file or folder. Labelled data fine-tunes the shipped weights, unless told otherwise."""
        return self.start_from or (SHIPPED if self.data and self.preset == "compact" and not self.afresh else None)

    @property
    def simulated_share(self) -> float:
        if self.data is None or self.preset == "paper":
            return float(self.data is None)
        return _SIMULATED_SHARE if self.simulated is None else self.simulated

    def stages(self, names: Sequence[str]) -> list[str]:
        """In the order in which they build on each other."""
        known = [*PRESETS[self.preset], *(() if self.data else ("types",))]
        if wrong := [name for name in names if name not in (*known, *GROUPS)]:
            raise InputError(f"{wrong[0]!r} is not one of {', '.join([*GROUPS, *known])}")
        wanted = {stage for name in names for stage in GROUPS.get(name, [name])}
        return [stage for stage in STAGES if stage in wanted and stage in known]

    def point_counts(self, job: str) -> Sequence[int]:
        return (self.points or PAPER_POINT_COUNTS) if self.preset == "paper" and job == "chambers" else (0,)


def job_of(stage: str) -> str:
    return "valve" if stage in (*VALVE_STAGES, "types") else "chambers"
