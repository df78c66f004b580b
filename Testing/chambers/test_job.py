import csv
import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from cardioseg import InputError, open_chambers, segment_chambers
from cardioseg.anatomy import CHAMBERS, LV
from cardioseg.cli import main
from cardioseg.evaluation.metrics import chamber_dice
from cardioseg.geometry.frame import unit
from cardioseg.geometry.masks import surface_lps
from cardioseg.geometry.volume import Volume
from cardioseg.io.images import read_ct, read_volume, write_volume
from cardioseg.io.segmentation import write_segmentation

KEYS = [chamber.key for chamber in CHAMBERS]
MIRROR = [-1, -1, 1]


def codes(result):
    return [finding.code for finding in result.findings]


def volumes(result):
    return {key: result.measurements[f"volume_{key}"].value for key in KEYS}


def shifted(volume, by):
    return Volume(volume.array, type(volume.grid)(volume.grid.shape, volume.grid.origin + by, volume.grid.steps))


def test_no_points_give_all_four_chambers(heart, proposal):
    assert min(chamber_dice(heart.truth.labels, proposal.labels).values()) > 0.87
    assert volumes(proposal) == pytest.approx(volumes(heart.truth), rel=0.15)


def test_points_alone_give_a_chamber_on_any_image(heart):
    points = {key: heart.clicks(key, 60) for key in ("lv", "ra")}
    on_ct = segment_chambers(heart.ct, **points, shape_only=True)
    dice = chamber_dice(heart.truth.labels, on_ct.labels)
    assert min(dice["lv"], dice["ra"]) > 0.88
    assert (on_ct.measurements["volume_rv"].value, on_ct.measurements["volume_rv"].reason) == (None, "no points")
    reordered = {key: np.vstack([own[::-1], own[:5]]) for key, own in points.items()}
    assert volumes(
        segment_chambers(Volume(0 * heart.ct.array, heart.ct.grid), **reordered, shape_only=True)
    ) == volumes(on_ct)


@pytest.mark.parametrize("image", ["blank", "noise", "plain", "not_hounsfield"])
def test_an_image_that_gives_no_help_changes_nothing_and_alone_is_refused(heart, image):
    hu = heart.ct.array
    noise = np.random.default_rng(0).normal(200, 300, hu.shape)
    useless = Volume(
        {"blank": 0 * hu, "noise": noise, "plain": hu.clip(max=45), "not_hounsfield": hu + 1024}[image], heart.ct.grid
    )
    points = heart.clicks("lv", 20)
    result = segment_chambers(useless, lv=points)
    assert volumes(result) == volumes(segment_chambers(useless, lv=points, shape_only=True))
    assert (result.status, result.provenance.settings["method"]) == ("review", "points alone")
    assert segment_chambers(useless).status == "refused"


@pytest.mark.parametrize("beyond_mm", [-6, 7])
def test_one_point_corrects_its_chamber(heart, proposal, beyond_mm):
    border = surface_lps(proposal.labels, LV.label)
    centres = [proposal.labels.mask(chamber.label).filled_lps().mean(axis=0) for chamber in CHAMBERS]
    outward = unit(centres[0] - np.mean(centres[1:], axis=0))
    point = border[np.argmax(border @ outward)] + beyond_mm * outward
    result = segment_chambers(heart.ct, lv=point)
    assert KDTree(surface_lps(result.labels, LV.label)).query(point)[0] < 2
    before, after = volumes(proposal), volumes(result)
    assert (after.pop("lv") - before.pop("lv")) * beyond_mm > 0
    assert after == pytest.approx(before, rel=0.02)


@pytest.mark.parametrize("shape_only", [False, True])
def test_a_point_mid_cavity_is_flagged_and_left_out(heart, shape_only):
    good, middle = heart.clicks("lv", 25), heart.truth.labels.mask(LV.label).filled_lps().mean(axis=0)
    result = segment_chambers(heart.ct, lv=np.insert(good, 4, middle, axis=0), shape_only=shape_only)
    assert result.strays == {"lv": (4,)}
    assert any("point 5 lies mid-cavity" in finding.message for finding in result.findings)
    assert volumes(result) == volumes(segment_chambers(heart.ct, lv=good, shape_only=shape_only))


@pytest.mark.parametrize(
    ("change", "shape_only", "cause"),
    [
        (lambda points: points[:5], True, "6 different points"),
        (lambda points: np.repeat(points[:3], 4, axis=0), True, "not 3"),
        (lambda points: points * [1, 1, 0] - [0, 0, 20], True, "one plane"),
        (lambda points: points / 10, True, "in millimetres"),
        (lambda points: points * MIRROR, False, "RAS"),
        (lambda points: points * MIRROR, True, "RAS"),
        (lambda points: points + 500, False, "another scan"),
    ],
)
def test_useless_points_are_named_for_their_fault(heart, change, shape_only, cause):
    with pytest.raises(InputError, match=f"^Left ventricle: .*{cause}"):
        segment_chambers(heart.ct, lv=change(heart.clicks("lv", 20)), shape_only=shape_only)


def test_points_mirrored_out_of_the_scan_or_of_another_chamber_are_named(heart):
    with pytest.raises(InputError, match=r"outside the scan.*RAS"):
        segment_chambers(shifted(heart.ct, 200), lv=(heart.clicks("lv", 20) + 200) * MIRROR, shape_only=True)
    with pytest.raises(InputError, match="right atrium instead"):
        segment_chambers(heart.ct, lv=heart.clicks("ra", 20))


def test_a_chamber_cut_by_the_scans_edge_has_no_volume(heart):
    lowest = heart.truth.labels.mask(LV.label).filled_lps()[:, 2].min()
    first = int(heart.ct.grid.to_index(np.array([0, 0, lowest + 15]))[0])
    result = segment_chambers(heart.ct.part(np.s_[first:, :, :]))
    assert volumes(result)["lv"] is None
    assert volumes(result)["la"] == pytest.approx(volumes(heart.truth)["la"], rel=0.15)
    assert "chamber_cut" in codes(result)


def test_a_left_ventricle_without_contrast_needs_points(heart):
    def ventricle(ct, **points):
        return segment_chambers(ct, **points).labels.mask(LV.label).array.any()

    labels, hu = heart.truth.labels.nearest_on(heart.ct.grid).array, heart.ct.array
    dim = Volume(np.where(labels == 2, 400, np.where(hu > 40, 40 + (hu - 40) // 10, hu)), heart.ct.grid)
    assert not ventricle(dim)
    assert ventricle(dim, lv=heart.clicks("lv", 12))


def test_the_voxel_order_changes_nothing(heart, proposal):
    grid = heart.ct.grid
    turned = Volume(heart.ct.array.T, type(grid)(grid.shape[::-1], grid.origin, grid.steps[:, ::-1]))
    assert volumes(segment_chambers(turned.part(np.s_[::-1, :, ::-1]))) == pytest.approx(volumes(proposal), rel=0.005)


def test_the_command_writes_a_folder_that_opens_and_runs_again(heart, tmp_path):
    np.savetxt(tmp_path / "lv.csv", heart.clicks("lv", 10) * MIRROR, delimiter=",", header="r,a,s", comments="")
    arguments = ["chambers", str(heart.file), "--height", "180", "--weight", "80", "-o", str(tmp_path)]
    assert main([*arguments, "--lv", str(tmp_path / "lv.csv")]) == 0
    folder = tmp_path / "chambers"
    written = json.loads((folder / "result.json").read_bytes())["measurements"]
    labels = read_volume(folder / "labels.nii.gz")
    assert labels.grid.shape == heart.ct.grid.shape
    assert (labels.array == 2).sum() * labels.grid.voxel_mm3 / 1000 == pytest.approx(
        written["volume_rv"]["value"], rel=0.01
    )
    assert written["volume_index_rv"]["value"] == pytest.approx(written["volume_rv"]["value"] / 2, abs=0.01)
    assert "papillary" in next(csv.DictReader((folder / "measurements.csv").read_text().splitlines()))["note"]

    assert main([*arguments, "--lv", str(folder / "points_lv.mrk.json")]) == 0
    assert not (tmp_path / "chambers_earlier_1").exists()
    opened = open_chambers(tmp_path)
    assert volumes(opened)["lv"] == written["volume_lv"]["value"]
    assert main(arguments) == 2
    assert main([*arguments, "--overwrite"]) == 0
    assert (tmp_path / "chambers_earlier_1" / "points_lv.mrk.json").exists()

    opened.labels.array[opened.labels.array == LV.label] = 0
    write_segmentation(opened.labels, CHAMBERS, folder / "segmentation.seg.nrrd")
    assert volumes(open_chambers(tmp_path))["lv"] is None


def test_the_commands_exit_status(heart, tmp_path):
    write_volume(Volume(0 * heart.ct.array, heart.ct.grid), tmp_path / "blank.nrrd")
    assert main(["chambers", str(heart.file), "--shape-only", "-o", str(tmp_path)]) == 2
    assert not (tmp_path / "chambers").exists()
    assert main(["chambers", str(tmp_path / "blank.nrrd"), "-o", str(tmp_path)]) == 3
    assert json.loads((tmp_path / "chambers" / "result.json").read_bytes())["findings"][0]["code"] == "no_heart"


@pytest.mark.parametrize("name", ["totalseg_aorta", "fumpe_a", "fumpe_b", "lidc_b", "lidc_0001"])
def test_real_chambers_lie_around_the_known_valve(real_data, name):
    folder, known = real_data
    result = segment_chambers(folder / known[name]["path"])
    assert all(30 < volume < 260 for volume in volumes(result).values())
    nadirs, commissures = np.reshape(list(known[name]["landmarks_lps_mm"].values())[:6], (2, 3, 3)).mean(axis=1)
    outflow, sinuses = nadirs + np.outer([-9, 12], unit(commissures - nadirs))
    assert result.labels.at(np.array([outflow, sinuses])).tolist() == pytest.approx([LV.label, 0])


@pytest.mark.parametrize("name", ["cutoff_hcc", "pancreatic_rt"])
def test_a_real_abdomen_has_no_chambers(real_data, name):
    ct = read_ct(real_data[0] / real_data[1][name]["path"]).upright()
    assert codes(segment_chambers(ct.part(np.s_[: ct.grid.shape[0] // 2, :, :]))) == ["no_heart"]


@pytest.mark.parametrize("name", ["plain_lidc", "plain_rider"])
def test_real_scans_without_contrast_are_refused(real_data, name):
    assert segment_chambers(read_ct(real_data[0] / real_data[1][name]["path"])).status == "refused"


def test_a_chamber_cut_by_padding_of_any_value_has_no_volume(heart):
    lowest = heart.truth.labels.mask(LV.label).filled_lps()[:, 2].min()
    padded = heart.ct.array.copy()
    padded[: int(heart.ct.grid.to_index(np.array([0, 0, lowest + 15]))[0])] = 0
    assert volumes(segment_chambers(Volume(padded, heart.ct.grid)))["lv"] is None
