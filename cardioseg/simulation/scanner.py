"""A CT scanner: resolution, noise, offsets between slabs, motion and streaks. Its axis is the patient's z."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cardioseg.anatomy import SOFT_TISSUE_HU
from cardioseg.geometry.frame import Array, unit
from cardioseg.geometry.volume import Grid
from cardioseg.simulation.fields import Rng, Waves, log_uniform, ramp
from cardioseg.tensors import to_tensor, transform

FWHM = 2.3548
"""The full width at half maximum of a Gaussian, in standard deviations."""


@dataclass(frozen=True, eq=False)
class Scanner:
    """Settings of one acquisition.

    `slabs` has rows of a height and the shift of everything above it. `sway_mm` is the heart's travel during an
    ungated helix, a brief excursion every `beat_mm` along z. `ghost_mm` is its travel during one slice, which
    doubles or smears contours. `ringing` is the edge enhancement of a sharp kernel. `banding` is the
    relative change of the contrast from one slab to the next.
    """

    blur_mm: float
    slice_blur_mm: float
    noise_hu: float
    slabs: Array
    sway_mm: Array
    ghost_mm: Array
    beat_mm: float
    beat_phase: float
    streak_hu: float
    ringing: float
    banding: float = 0.0

    @classmethod
    def gated(cls, rng: Rng) -> "Scanner":
        """Gated quality: no motion, and slab offsets of up to 2 mm in a quarter of scans."""
        slabs = _slabs(rng, 2.0) if rng.random() < 0.25 else np.zeros((0, 4))
        still = np.zeros(3)
        return cls(rng.uniform(0.8, 1.4), rng.uniform(0.8, 1.4), rng.uniform(15, 45), slabs, still, still, 30, 0, 0, 0)

    @classmethod
    def varied(cls, rng: Rng, *, ungated_share: float) -> "Scanner":
        """Anything from a sharp gated scan to a moving heart in 3 mm slices."""
        ungated = rng.random() < ungated_share
        blur = rng.uniform(0.8, 2.3) if ungated else rng.uniform(0.6, 1.6)
        sway, ghost = rng.normal(size=(2, 3)) * [1, 1, 0.5]
        beat = log_uniform(rng, 12, 70)
        # In systole the root moves forwards, down and to the left. Along z it must not outrun the table.
        sway = unit(sway + [0.8, -0.6, -0.5]) * (rng.uniform(0, 2.7) ** 2 if ungated else 0)
        sway[2] = np.clip(sway[2], -0.12 * beat, 0.12 * beat)
        return cls(
            blur_mm=blur,
            slice_blur_mm=max(blur, rng.uniform(1.0, 3.6)) if ungated else blur * rng.uniform(0.9, 1.4),
            noise_hu=log_uniform(rng, 8, 55 if ungated else 60),
            slabs=_slabs(rng, 3.5) if not ungated and rng.random() < 0.35 else np.zeros((0, 4)),
            sway_mm=sway,
            ghost_mm=ghost * rng.uniform(0, 2.2 if ungated else 0.5) + sway * [1, 1, 0.5] * rng.uniform(0.2, 1),
            beat_mm=beat,
            beat_phase=rng.uniform(0, 2 * np.pi),
            streak_hu=log_uniform(rng, 8, 60) if rng.random() < 0.4 else 0.0,
            ringing=max(rng.uniform(-0.8, 0.7), 0),
            banding=rng.uniform(0, 0.12),
        )

    @classmethod
    def unusable(cls, rng: Rng) -> "Scanner":
        """Slices of 3 to 5 mm, a heart that moves 5 to 12 mm within one, and much noise and many streaks."""
        return replace(
            cls.varied(rng, ungated_share=1),
            slice_blur_mm=rng.uniform(3, 5),
            noise_hu=rng.uniform(30, 80),
            ghost_mm=unit(rng.normal(size=3) * [1, 1, 0.5]) * rng.uniform(5, 12),
            streak_hu=rng.uniform(20, 90),
        )

    def displacement(self, points: Tensor) -> Tensor:
        """From where each point `(3, n)` is drawn in the image to where it is in the patient."""
        shift = transform(torch.sin(self._beat(points[2:]) / 2).square().square() - 0.3, self.sway_mm[:, None])
        if len(self.slabs):
            above = points[2:] > points.new_tensor(self.slabs[:, :1].tolist())
            shift += transform(above.float(), self.slabs[:, 1:].T)
        return shift

    def _beat(self, z: Tensor) -> Tensor:
        return z * (2 * np.pi / self.beat_mm) + self.beat_phase

    def acquire(self, rng: Rng, hu: Tensor, grid: Grid, points: Tensor) -> Tensor:
        """Turn true attenuation on `grid`, whose voxel centres are `points`, into a CT image."""
        for height in self.slabs[:, 0] if self.banding else ():
            hu = hu + (hu - SOFT_TISSUE_HU).clamp_(min=0) * (points[2] > height) * (rng.uniform(-1, 1) * self.banding)
        cycles = [torch.fft.fftfreq(side) for side in grid.shape[:2]] + [torch.fft.rfftfreq(grid.shape[2])]
        frequency = transform(
            torch.stack(torch.meshgrid(*cycles, indexing="ij")), 2 * np.pi * np.linalg.inv(grid.steps).T
        )
        across, along = frequency[:2].square().sum(0), frequency[2].square()

        def response(already_mm2: float) -> Tensor:
            spread = [max((width / FWHM) ** 2 - already_mm2, 0) for width in (self.blur_mm, self.slice_blur_mm)]
            return torch.exp(-0.5 * (spread[0] * across + spread[1] * along))

        def filtered(spectrum: Tensor, gain: Tensor) -> Tensor:
            return torch.fft.irfftn(spectrum * gain, s=grid.shape)

        # Partial volumes have already blurred the anatomy by the width of a voxel.
        voxel_mm2 = grid.voxel_mm3 ** (2 / 3) / 12
        sharpening = 1 + self.ringing * (across * (self.blur_mm / FWHM) ** 2).clamp(max=2)
        spectrum = torch.fft.rfftn(hu) * (response(voxel_mm2) * sharpening)
        image = torch.fft.irfftn(spectrum, s=grid.shape)
        if np.linalg.norm(self.ghost_mm) > 0.4:
            lag = transform(frequency, self.ghost_mm[None])[0]
            moving = ramp(torch.sin(self._beat(points[2]) / 2).square_(), rng.uniform(-0.4, 0.45), 0.7)
            if rng.random() < 0.3:
                smear = rng.uniform(0, 0.7)
                moved = filtered(spectrum, (1 - smear) * torch.cos(lag / 2) + smear * torch.sinc(lag / 4))
            else:
                # Each direction of a slice's spectrum is measured at its own moment of the half turn, which gives
                # crescents and shading. The angle at which the turn starts changes along the helix.
                turn = torch.atan2(frequency[1], frequency[0]) / np.pi + rng.random()
                first, second = (
                    filtered(spectrum, torch.exp(1.5j * lag * ((turn + start) % 1 - 0.5))) for start in (0, 0.5)
                )
                moved = first.lerp_(second, ramp(torch.sin(points[2] / rng.uniform(2, 9) + self.beat_phase), -0.6, 0.6))
            image.lerp_(moved, moving)

        white = torch.fft.rfftn(to_tensor(rng.standard_normal(grid.shape, dtype=np.float32)))
        noise = filtered(white, response(0).sqrt_() * (across + 0.15) ** 0.25)
        image.add_(noise, alpha=self.noise_hu / float(noise.std()))
        if self.streak_hu:
            ray = transform(frequency, unit(np.append(rng.normal(size=2), 0))[None])[0]
            streaks = filtered(white, torch.exp(-0.5 * ((12 * ray) ** 2 + log_uniform(rng, 0.3, 5) * (across + along))))
            reach = ramp(Waves.random(rng, 1, 90, count=3)(points)[0], -1, 1.5)
            image.add_(Waves.random(rng, 1, 45, count=5)(points)[0], alpha=self.streak_hu * rng.uniform(0, 0.5))
            image.addcmul_(streaks, reach, value=self.streak_hu / float(streaks.std()))
        return image


def _slabs(rng: Rng, largest_mm: float) -> Array:
    heights = rng.uniform(-8, 22) + rng.uniform(18, 40) * np.arange(-1, 2)
    shifts = unit(rng.normal(size=(3, 3)) * [1, 1, 0.5]) * rng.uniform(0.3, 1, (3, 1)) * largest_mm
    return np.column_stack([heights, shifts])
