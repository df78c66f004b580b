"""A root set into a heart, and the heart into a chest: attenuation and labels at any points."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cardioseg.anatomy import OSTIA, SOFT_TISSUE_HU
from cardioseg.geometry.frame import Array, Frame
from cardioseg.simulation.chest import Chest
from cardioseg.simulation.contrast import Contrast
from cardioseg.simulation.fields import Rng, Texture, Waves, carve, ramp, random_rotation, sheet, solid, union
from cardioseg.simulation.heart import ASCENDING_RADIUS_MM, Heart
from cardioseg.simulation.interior import Interior
from cardioseg.simulation.root import Root
from cardioseg.tensors import transform

_METAL_HU = 2500.0


@dataclass(frozen=True)
class Tissues:
    """What lies at a set of points. All but `hu` are the fraction of each voxel that the structure fills.

    `root` is the lumen from the outflow tract up the ascending aorta, with its cusps. `cusps` has one channel for
    each cusp, and `chambers` one each for the LV, RV, LA and RA with their vessels. `cavities` has those four as
    they are labelled, but only in a patient with an interior.
    """

    hu: Tensor
    root: Tensor
    cusps: Tensor
    chambers: Tensor
    cavities: Tensor


@dataclass(frozen=True)
class Build:
    """How one patient's heart differs from its template, in millimetres. Triples are for the RV, LA and RA."""

    heart_scale: float
    growth: tuple[float, ...]
    hugging: tuple[float, ...]
    clearance: tuple[float, ...]
    fat_pads: tuple[float, float]
    myocardium: float
    septum: float
    aortic_wall: float
    fat: float
    mitral_length: float
    trabeculation: float
    plaque_level: float

    @classmethod
    def random(cls, rng: Rng) -> "Build":
        uniform = rng.uniform
        squeeze = uniform(0, 7) if rng.random() < 0.4 else 0.0
        return cls(
            heart_scale=uniform(0.88, 1.15),
            growth=tuple(rng.normal([-squeeze, -squeeze / 2, 1.5, 0], 2.2).tolist()),
            hugging=tuple(uniform([-2, 2, -2], [9, 13, 7]).tolist()),
            clearance=tuple(uniform([1.5, 1.1, 1.0], [6.0, 4.5, 5.5]).tolist()),
            fat_pads=(uniform(2, 12), uniform(6, 16)),
            myocardium=uniform(7, 13) + squeeze,
            septum=uniform(6, 15),
            aortic_wall=uniform(0.8, 2.2),
            fat=uniform(2, 13),
            mitral_length=uniform(9, 34),
            trabeculation=uniform(0.5, 3.5),
            plaque_level=uniform(1.7, 3.0) if rng.random() < 0.3 else 9.0,
        )


@dataclass(frozen=True, eq=False)
class Patient:
    """The annulus is centred on the LPS origin. `pose` and `root_frame` turn heart and root coordinates into LPS."""

    root: Root
    heart: Heart
    chest: Chest
    contrast: Contrast
    build: Build
    pose: Array
    root_frame: Frame
    bends: Waves
    ripples: Waves
    trabeculae: Texture
    swirls: Texture
    interior: Interior | None = None

    @classmethod
    def random(cls, rng: Rng, root: Root, heart: Heart, chest: Chest, contrast: Contrast) -> "Patient":
        pose = random_rotation(rng, (11, 11, 13))
        frame = Frame(np.zeros(3), pose @ heart.root_axes @ random_rotation(rng, (4, 4, 9)))
        textures = (
            Texture.random(rng, rng.uniform(1.2, 2.6), stretch=2.5),
            Texture.random(rng, rng.uniform(1, 3.5), stretch=2),
        )
        waves = Waves.random(rng, 3, 110), Waves.random(rng, 4, 32)
        return cls(root, heart, chest, contrast, Build.random(rng), pose, frame, *waves, *textures)

    def crowded(self, rng: Rng) -> "Patient":
        """This patient with the atria and the right ventricle pressed against the root, behind thin walls."""
        build = replace(
            self.build,
            hugging=tuple(rng.uniform([4, 7, 4], [12, 16, 11]).tolist()),
            clearance=tuple(rng.uniform([1.3, 0.9, 1.0], [3.5, 2.5, 3.0]).tolist()),
            fat_pads=(rng.uniform(1, 7), rng.uniform(4, 11)),
        )
        return replace(self, build=build)

    def with_interior(self, rng: Rng) -> "Patient":
        """This patient, detailed for the sake of the chambers: they fill out to their valves, and hold muscle."""
        build = replace(
            self.build,
            growth=tuple(rng.normal([0, 0.3, 1.2, 0.8], 1.0).tolist()),
            hugging=tuple(0.6 * reach for reach in self.build.hugging),
            myocardium=rng.uniform(6, 16),
            septum=rng.uniform(3, 11),
            fat=rng.uniform(-1, 11),
            mitral_length=rng.uniform(7, 18),
        )
        return replace(self, build=build, interior=Interior.random(rng, self.heart))

    @property
    def chamber_centres_lps(self) -> Array:
        return self.heart.centres @ self.pose.T * self.build.heart_scale

    def tissues(self, points: Tensor, voxel_mm: float) -> Tissues:
        """Read the patient at points `(3, n)`, each the centre of a voxel of this size."""
        build, contrast, wall = self.build, self.contrast, self.root.wall
        local = transform(points, self.root_frame.axes.T)
        height, span = local[2], local.square().sum(0).sqrt_()
        ripple, grain, swirl = self.ripples(points), self.trabeculae(points), self.swirls(points)

        in_heart = transform(points, self.pose.T / build.heart_scale) + self.bends(points) * (4 * ramp(span, 18, 60))
        *pools, ascending, arch = self.heart.distances(in_heart) * build.heart_scale
        lv, rv, la, ra = (pool - growth for pool, growth in zip(pools, build.growth, strict=True))
        widening = wall.ascending_radius_mm - ASCENDING_RADIUS_MM * build.heart_scale
        arch = arch - widening * ramp(ascending, 24, 0)
        tube = wall.distance(local)
        blend = ramp(height, wall.junction_mm + 1, wall.junction_mm + 22)
        lumen = torch.lerp(tube, ascending - widening, blend * blend * (3 - 2 * blend)) + (-24 - height).clamp_(min=0)
        coronaries = self.root.coronaries(local)[0]

        # Near the valve the left ventricle is the outflow tract alone; further down it opens into its cavity.
        lv = carve(lv, (-9 - height) * 1.3 - tube.clamp(min=0), 3).maximum(height + 6)
        left = union(lv, lumen + (height + 8).clamp_(min=0), 3).minimum(lumen)
        near = ramp(lumen, 22, 6)
        septum = build.septum * ramp(height + 0.25 * (-local[1]).clamp_(min=0), 3, -14)
        curtain = torch.lerp(build.clearance[1] + 0.5 * ripple[0], ripple.new_tensor(1.1), ramp(height, 4, -6))
        rv, la, ra = (
            carve(cavity - near * (hugging + ripple[i]), left - clearance.clamp(min=0.9), 4).maximum(1.2 - coronaries)
            for i, cavity, hugging, clearance in (
                (1, rv, build.hugging[0], build.clearance[0] + 0.7 * ripple[2] + septum),
                (2, la, build.hugging[1], curtain),
                (3, ra, build.hugging[2], build.clearance[2] + 0.7 * ripple[1] + 0.5 * septum),
            )
        )
        # Each coronary artery leaves through a pad of fat, which keeps the atria away from its sinus.
        right_pad, left_pad = (
            transform(local, np.diag([1.1, 0.6, 0.45]), -self.root.landmarks[ostium] * [1.3, 1.0, 0.3])
            .square()
            .sum(0)
            .sqrt_()
            - size
            for ostium, size in zip(OSTIA, build.fat_pads, strict=True)
        )
        la = carve(la, left_pad, 6)
        ra = carve(ra, torch.minimum(la - 2.5, right_pad), 4)
        rv = carve(rv, torch.minimum(torch.minimum(la - 3.5, right_pad + 2), torch.minimum(ra - 0.7, arch - 2.5)), 4)

        fills = partial(solid, voxel_mm=voxel_mm)
        outline = torch.minimum(torch.minimum(lv - build.myocardium, lumen), torch.minimum(torch.minimum(rv, ra), la))
        shell = torch.minimum(outline - 2 - build.fat * (1 + 0.25 * ripple[3]), arch - 3).minimum(span - 36 - build.fat)
        hu = contrast.fat_hu + 12 * swirl + 70 * ramp(grain, 1.2, 2.2)
        beyond = shell > -voxel_mm
        hu[beyond] = torch.lerp(self.chest(points[:, beyond]), hu[beyond], fills(shell[beyond]))

        def paint(share: Tensor, value: float | Tensor) -> None:
            hu.addcmul_(share, value - hu)

        paint(
            fills(torch.minimum(torch.minimum(la, ra) - 1.3, torch.minimum(lumen, arch) - build.aortic_wall)),
            contrast.wall_hu,
        )
        # Muscle reaches up to the hinges on the septal side, +x, and stops short of the mitral curtain.
        base = height - 2 - 1.5 * ripple[0] + 0.9 * (-local[0]).clamp_(0, 16)
        muscle = carve(torch.minimum(left - build.myocardium, lumen - build.septum), -base, 5)
        paint(fills(torch.minimum(muscle, rv - 2.2)), contrast.muscle_hu + 4 * swirl)

        rough = build.trabeculation * ramp(span, 24, 42) * (grain + 0.4).clamp_(min=0)
        mitral_orifice = fills(torch.maximum(torch.maximum(la, left) - 2.5, height + build.mitral_length))
        cavities = hu.new_zeros(0, len(hu))
        if self.interior:
            rough *= self.interior.roughness(points)
            labelled = self._labelled(torch.stack([left, rv, la, ra]), torch.stack(pools), in_heart, near)
            labelled[0] = labelled[0].maximum(height)
            tricuspid_orifice = fills(torch.maximum(torch.maximum(ra, rv), torch.maximum(pools[1], pools[3]) - 1) - 1.2)
            cavities = _without_overlap(fills(labelled), mitral_orifice, tricuspid_orifice)
            sinus = torch.minimum(*(rod(in_heart) for rod in self.interior.coronary_sinus))
            paint(fills(sinus.maximum(torch.maximum(1.5 - la, 5 - left))), self.interior.sinus_hu)
            paint(cavities.sum(0), contrast.muscle_hu)
            paint(tricuspid_orifice, contrast.right_hu)
        chambers = fills(
            torch.stack([left + rough * ramp(la, 4, 16), rv + rough * ramp(height, 12, -5), la, ra + 0.4 * rough])
        )
        paint(chambers[1], contrast.right_hu + 0.3 * contrast.mixing_hu * (swirl + ripple[0]))
        mixed = contrast.right_hu + contrast.mixing_hu * (0.7 * swirl + ripple[1] + points[2].clamp(-40, 60) / 30)
        if self.interior:
            mixed = self.interior.atrial_blood(in_heart, mixed, ripple[3] + 0.6 * swirl)
        paint(chambers[3], mixed.clamp_(min=35))
        paint(chambers[2], contrast.atrium_hu)
        paint(mitral_orifice, contrast.atrium_hu)
        blood = torch.lerp(hu.new_tensor(contrast.ventricle_hu), hu.new_tensor(contrast.lumen_hu), ramp(height, -14, 6))
        blood += 0.018 * (contrast.lumen_hu - SOFT_TISSUE_HU) * ripple[2]
        arteries = fills(union(lumen, coronaries, 0.8)) * (1 - contrast.coronary_fading * ramp(lumen, 0.5, 4))
        paint(torch.maximum(chambers[0], torch.maximum(arteries, fills(arch))), blood)
        if self.interior:
            paint(self.interior.muscle(in_heart, labelled, cavities * ramp(lumen, -2, 2), voxel_mm), contrast.muscle_hu)
            pulmonary_valve = self.interior.leaflet(labelled[1] - 3, voxel_mm) * ramp(rv, -2, -4) * ramp(ra, 4, 8)
            paint(pulmonary_valve * 0.6, contrast.muscle_hu)
            if self.interior.lead:
                paint(fills(self.interior.lead(in_heart)), _METAL_HU)
        if build.plaque_level < 5:
            vessel_wall = torch.minimum((lumen - 0.6).abs(), (coronaries - 0.2).abs() + 0.4)
            paint(
                fills(vessel_wall - (swirl + 0.6 * ripple[0] - build.plaque_level).clamp_(max=0.8) * 2),
                contrast.calcium_hu,
            )

        root = fills(lumen)
        cusps = hu.new_zeros(len(self.root.leaflets), len(hu))
        valve = ((lumen < 3) & (height > -4) & (height < wall.junction_mm + 2)).nonzero()[:, 0]
        gap, half, calcium, up = self.root.sheets(local[:, valve])
        inside = root[valve]
        leaflet, nodule = sheet(gap, 2 * half, voxel_mm) * inside, fills(calcium)
        opacity = (
            contrast.cusp_opacity * (1 + contrast.patchiness * swirl[valve]) * (1 - contrast.margin_fading * up**3)
        )
        opacity *= 1 - contrast.belly_fading * 4 * up * (1 - up)
        shaded = hu[valve] - leaflet * opacity.clamp_(0, 1.05) * (contrast.lumen_hu - SOFT_TISSUE_HU)
        hu[valve] = torch.lerp(shaded, contrast.calcium_hu * (0.75 + 0.25 * ramp(calcium, 0, -1)), nodule)
        owner = self.root.owners(local[:, valve]).max(0).indices
        cusps[owner, valve] = torch.maximum(leaflet, nodule * inside)
        if self.root.prosthesis:
            held = ((lumen < 4) & (height > -10) & (height < 52)).nonzero()[:, 0]
            for share, part_hu in self.root.prosthesis.parts(local[:, held], voxel_mm):
                hu[held] += share * (part_hu - hu[held])
        return Tissues(hu, root, cusps, chambers, cavities)

    def _labelled(self, blood: Tensor, pools: Tensor, in_heart: Tensor, near_root: Tensor) -> Tensor:
        """Distances to the labelled chambers: the blood, with its dents filled and its vessels cut off."""
        own = self.heart.cavities(in_heart) * self.build.heart_scale
        dents = (pools - own).clamp_(min=0)
        labelled = blood - dents * ramp(dents, 0.6, 1.8)
        for index, (growth, hugging) in enumerate(zip(self.build.growth[1:], self.build.hugging, strict=True), start=1):
            slack = near_root * (max(hugging, 0) + 1) * ramp(own[index] - pools[index], 5, 1.5)  # none in a vessel
            labelled[index] = labelled[index].maximum(own[index] - growth - 1.2 - slack)
        return labelled


def _without_overlap(shares: Tensor, mitral_orifice: Tensor, tricuspid_orifice: Tensor) -> Tensor:
    """Ventricles come first, and each atrium takes what is left of its valve's orifice."""
    shares[2:] = torch.maximum(shares[2:], torch.stack([mitral_orifice, tricuspid_orifice]))
    return shares.cumsum(0).clamp_(max=1).diff(dim=0, prepend=torch.zeros_like(shares[:1]))
