from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage

from benchmarks.real_scans import cusps_named_rightly
from cardioseg import InputError, segment_valve
from cardioseg.anatomy import FUSED, PROSTHESIS, TRICUSPID, TWO_SINUS
from cardioseg.evaluation.comparison import compare
from cardioseg.evaluation.metrics import landmark_errors
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks import loaded
from cardioseg.networks.sampling import view
from cardioseg.simulation.cases import Case
from cardioseg.tensors import to_array
from cardioseg.valve.doubts import recognised


def mean_error(reference, result):
    return np.mean(list(landmark_errors(reference, result.landmarks_lps).values()))


def codes(result):
    return [finding.code for finding in result.findings]


def test_a_simulated_scan_is_segmented_and_measured(result, truth):
    dice = {key: match.dice for key, match in compare("", truth, result).segments.items()}
    assert result.status == "ok"
    assert mean_error(truth.landmarks_lps, result) < 1.2
    assert min(dice.pop("root"), dice.pop("whole_root")) > 0.95
    assert min(dice.values()) > 0.7
    assert result.measurements["nadir_ring_perimeter"].value == pytest.approx(
        truth.measurements["nadir_ring_perimeter"].value, abs=2
    )
    assert [ndimage.label(result.labels.array == label)[1] for label in (2, 3, 4)] == [1, 1, 1]


@pytest.mark.parametrize("spacing", [0.5, 1.0, 4.0])
def test_a_view_is_in_the_right_place_at_any_scale(spacing):
    source = Grid((150, 160, 170), np.array([-40.0, 30, 45]), np.diag([-0.6, -0.4, 0.5])[::-1])
    slope, centre = np.array([3, -2, 1]), source.corners().mean(axis=0)
    ramp = Volume(np.tensordot(slope, source.points(), 1), source)
    grid = Grid.centred(Frame.along(centre, z=np.array([1, 2, 3]), x=np.array([1, 0, 0])), (6, 5, 4), spacing)
    assert to_array(view(ramp, grid, torch.device("cpu"))) == pytest.approx(
        np.tensordot(slope, grid.points(), 1), abs=0.01
    )


@pytest.mark.parametrize(("valve_type", "number"), [(FUSED[0], 1), (TWO_SINUS, 2), (PROSTHESIS, 0)])
def test_other_types_of_valve_are_recognised(valve_type, number):
    case = Case.gated(11, number, valve_type=valve_type)
    result = segment_valve(case.ct(Grid.centred(case.scan.patient.root_frame.raised(10), (112, 112, 112), 0.75)))
    assert result.valve_type is valve_type
    if valve_type is PROSTHESIS:
        assert (result.status, codes(result)) == ("refused", ["prosthesis"])
    else:
        assert result.measurements["geometric_height_ncc"].cause == "bicuspid"
        assert result.measurements["nadir_ring_perimeter"].value == pytest.approx(
            case.scan.patient.root.true_measurements()["nadir_ring_perimeter"], abs=3
        )


def test_an_artery_that_does_not_fill_has_no_height(ct, truth, result):
    near = ct.part(box := ct.grid.box(truth.landmarks_lps["ostium_r"][None], margin_mm=18))
    occluded = replace(ct, array=ct.array.copy())
    occluded.array[box][truth.labels.nearest_on(near.grid).array == 0] = -60
    found = segment_valve(occluded).measurements
    assert found["coronary_height_right"].cause == found["valve_to_coronary_right"].cause == "ostium_not_found"
    assert found["coronary_height_left"].value == pytest.approx(
        result.measurements["coronary_height_left"].value, abs=1
    )


def test_a_root_that_is_smeared_beyond_use_has_no_annulus(ct):
    sparse = ct.thinned(1.0)
    result = segment_valve(replace(sparse, array=ndimage.uniform_filter(sparse.array, (7, 3, 13))))
    assert result.measurements["nadir_ring_perimeter"].cause == "annulus_unreliable"


@pytest.mark.parametrize(
    ("probabilities", "valve_type", "doubted"),
    [
        ((0.9, 0.1, 0, 0, 0, 0), TRICUSPID, False),
        ((0.35, 0.65, 0, 0, 0, 0), TRICUSPID, True),
        ((0.1, 0.2, 0, 0.35, 0.05, 0.3), FUSED[2], False),
        ((0.2, 0.1, 0, 0, 0, 0.7), PROSTHESIS, False),
    ],
)
def test_a_type_is_named_only_when_it_is_clearly_likelier(probabilities, valve_type, doubted):
    found, findings = recognised(np.array(probabilities))
    assert (found, bool(findings)) == (valve_type, doubted)


def test_the_order_of_the_voxels_does_not_matter(ct_file, result):
    other = segment_valve(sitk.Cast(sitk.DICOMOrient(sitk.ReadImage(ct_file), "IRA"), sitk.sitkFloat32))
    assert mean_error(result.landmarks_lps, other) < 0.15
    for key, measurement in result.measurements.items():
        assert measurement.value is None or other.measurements[key].value == pytest.approx(
            measurement.value,
            abs=1.5 if measurement.unit == "deg" else 0.6,
            rel=0.02 * (measurement.unit in ("mm2", "HU")),
        ), key


def test_the_valve_is_found_far_from_the_middle_of_a_long_scan(case):
    grid = Grid.centred(Frame(np.array([-10, 30, -250]), np.eye(3)), (200, 170, 400), 1.8)
    assert mean_error(case.truth().landmarks_lps, segment_valve(case.ct(grid))) < 2.5


def test_a_very_large_root_is_not_cut_flat(ct, truth):
    def enlarged(volume):
        return Volume(volume.array, Grid(volume.grid.shape, volume.grid.origin * 1.4, volume.grid.steps * 1.4))

    found = segment_valve(enlarged(ct)).labels
    assert not any(found.array.take(end, axis).any() for axis in range(3) for end in (0, -1))
    wanted = enlarged(truth.labels).nearest_on(found.grid).array > 0
    layers = np.flatnonzero(found.array.any(axis=(0, 1)))
    assert (found.array > 0)[..., layers][wanted[..., layers]].mean() > 0.95


def test_a_point_in_the_root_stands_in_for_the_search(ct, result):
    assert mean_error(result.landmarks_lps, segment_valve(ct, start_lps=result.landmarks_lps["commissure_rl"])) < 0.3
    with pytest.raises(InputError, match="inside the scan"):
        segment_valve(ct, start_lps=[0, 0, 900])


def test_a_scan_without_contrast_is_refused(ct):
    result = segment_valve(replace(ct, array=np.where(ct.array > 40, 40 + (ct.array - 40) // 7, ct.array)))
    assert (result.status, codes(result)) == ("refused", ["no_contrast"])
    assert all(m.value is None and "HU" in m.reason for m in result.measurements.values())


@pytest.mark.parametrize("padding", [None, -1024, -3024])
def test_a_root_cut_by_the_edge_is_refused(ct, truth, padding):
    top = int(ct.grid.to_index(truth.landmarks_lps["commissure_rl"])[0]) - 4
    cut = ct.part(np.s_[:top, :, :])
    if padding:
        cut = replace(
            ct, array=np.pad(cut.array, ((0, ct.grid.shape[0] - top), (0, 0), (0, 0)), constant_values=padding)
        )
    assert codes(segment_valve(cut)) == ["root_cut"]


@pytest.mark.parametrize("fill", ["air", "water", "noise", "nan"])
def test_a_scan_without_a_heart_is_refused(fill):
    noise = np.random.default_rng(0).normal(200, 300, (60, 60, 60))
    array = {"air": 0 * noise - 1000, "water": 0 * noise, "noise": noise, "nan": noise * np.nan}[fill]
    assert codes(segment_valve(Volume(array, Grid(array.shape, np.zeros(3), np.eye(3) * 2.5)))) == ["no_heart"]


def test_a_full_gpu_hands_over_to_the_cpu(ct, result, monkeypatch):
    load = loaded._load

    def full_gpu(folder, stages, device, times):
        if device.type == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return load(folder, stages, device, times)

    monkeypatch.setattr(loaded, "choose_device", lambda _name: (torch.device("cuda"), "a GPU"))
    monkeypatch.setattr(loaded, "_load", full_gpu)
    second = segment_valve(ct)
    assert "out of memory" in second.provenance.settings["device"]
    assert mean_error(result.landmarks_lps, second) < 0.05


@pytest.mark.parametrize(
    ("name", "limit"), [("totalseg_aorta", 1.8), ("fumpe_a", 3), ("fumpe_b", 4), ("lidc_b", 4), ("lidc_0001", 4)]
)
def test_real_scans_are_within_their_limits(real_data, name, limit):
    folder, scans = real_data
    result, reference = segment_valve(folder / scans[name]["path"]), scans[name]["landmarks_lps_mm"]
    assert mean_error(reference, result) <= limit
    assert cusps_named_rightly(result, reference)
    assert result.valve_type is TRICUSPID
    assert result.measurements["annulus_area"].value
    cusp_values = [result.measurements[f"free_margin_length_{key}"].value for key in ("rcc", "lcc", "ncc")]
    assert all(cusp_values) if limit <= 3 else result.status == "review" and not any(cusp_values)
    if limit <= 3:
        assert result.measurements["nadir_ring_perimeter"].value == pytest.approx(
            scans[name]["annulus_perimeter_mm"], abs=3
        )


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("fumpe_d", "no_contrast"),
        ("cutoff_hcc", "root_cut"),
        ("plain_lidc", "no_contrast"),
        ("plain_rider", "no_contrast"),
    ],
)
def test_real_scans_are_refused_for_the_right_reason(real_data, name, code):
    result = segment_valve(real_data[0] / real_data[1][name]["path"])
    assert result.status == "refused"
    assert code in codes(result)


def test_a_real_abdomen_has_no_heart(real_data):
    image = sitk.ReadImage(real_data[0] / real_data[1]["pancreatic_rt"]["path"])
    assert codes(segment_valve(image[:, :, :90])) == ["no_heart"]


def test_a_refusal_records_what_was_asked_and_what_was_recognised(ct):
    """A batch takes a result with other choices than it asked for as one that has yet to run."""
    refusal = segment_valve(ct, valve_type="prosthesis", calcium_threshold_hu=850)
    assert (refusal.status, refusal.choices.calcium_threshold_hu, refusal.found_type) == ("refused", 850, TRICUSPID)
