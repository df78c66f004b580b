"""How bright each tissue is, which depends above all on the timing of the contrast."""

from dataclasses import dataclass

from cardioseg.anatomy import SOFT_TISSUE_HU
from cardioseg.simulation.fields import Rng, log_uniform


@dataclass(frozen=True)
class Contrast:
    """Attenuations in HU.

    `mixing_hu` is the spread of streaks where contrast and blood meet in the right heart. `cusp_opacity` is how far
    a cusp falls from the lumen towards soft tissue: real cusps are thinner than their labels, so it is below 1.
    `patchiness` varies that from place to place, and `margin_fading` takes it away towards the free margin
    and `belly_fading` between that and the hinge. `coronary_fading` dims the arteries away from the root,
    where they move fastest.
    """

    lumen_hu: float
    ventricle_hu: float
    atrium_hu: float
    right_hu: float
    mixing_hu: float
    muscle_hu: float
    wall_hu: float
    fat_hu: float
    calcium_hu: float
    cusp_opacity: float
    patchiness: float
    margin_fading: float
    coronary_fading: float
    belly_fading: float = 0.0

    @classmethod
    def random(cls, rng: Rng, lumen_hu: float, *, cusp_opacity: float | None = None) -> "Contrast":
        """Draw the rest for a given lumen. A given `cusp_opacity` holds over the whole cusp."""
        uniform = rng.uniform
        iodine = max(lumen_hu - SOFT_TISSUE_HU, 0)
        unenhanced = iodine < 25 and rng.random() < 0.7
        right = (
            lumen_hu
            if unenhanced
            else rng.choice([uniform(50, 200), uniform(150, 550), uniform(400, 900)], p=[0.4, 0.4, 0.2])
        )
        return cls(
            lumen_hu=lumen_hu,
            ventricle_hu=SOFT_TISSUE_HU + iodine * uniform(0.88, 1.08),
            atrium_hu=SOFT_TISSUE_HU + iodine * uniform(0.85, 1.25) + (0 if unenhanced else uniform(0, 40)),
            right_hu=float(right),
            mixing_hu=(right - SOFT_TISSUE_HU) * uniform(0, 0.45),
            muscle_hu=SOFT_TISSUE_HU + min(iodine, 400) * uniform(0.03, 0.24),
            wall_hu=uniform(20, 60) + iodine * uniform(0, 0.12),
            fat_hu=uniform(-120, -50) if rng.random() < 0.8 else uniform(-50, 25),
            calcium_hu=max(uniform(700, 1700), lumen_hu + 300),
            cusp_opacity=log_uniform(rng, 0.2, 1.05) if cusp_opacity is None else cusp_opacity,
            patchiness=uniform(0, 0.55) if cusp_opacity is None else 0.0,
            margin_fading=max(uniform(-0.4, 0.9), 0) if cusp_opacity is None else 0.0,
            coronary_fading=max(uniform(-0.8, 0.8), 0) if cusp_opacity is None else 0.0,
        )
