import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardioseg import InputError
from cardioseg.batch.sources import find_cases
from cardioseg.cli import main
from cardioseg.datasets.checks import faults
from cardioseg.datasets.entries import Entry, find_entries
from cardioseg.datasets.facts import Facts, read_stated
from cardioseg.datasets.reading import read_result
from cardioseg.geometry.volume import AXIAL, Grid, Volume
from cardioseg.io.case import save_result
from cardioseg.io.case_scan import write_scan
from cardioseg.io.images import checksum, read_ct, write_volume
from cardioseg.networks.presets import CHAMBER_STAGES, VALVE_STAGES
from cardioseg.training import splits


def test_each_bad_case_is_named_and_nothing_is_trained(labelled, tmp_path, capsys):
    lacking = {"good": "", "twin": "", "no_scan": "ct.*", "no_labels": "valve", "torn": ""}
    for name, pattern in lacking.items():
        shutil.copytree(labelled / "a", tmp_path / "set" / name, ignore=shutil.ignore_patterns(pattern))
    (tmp_path / "set" / "torn" / "valve" / "landmarks.mrk.json").write_text("{")
    assert main(["train", f"--data={tmp_path}/set", f"-o{tmp_path}/weights"]) == 2
    named = capsys.readouterr().err.partition("--skip-bad:")[2].strip().splitlines()
    assert [line.partition(":")[0].strip() for line in named] == ["no_labels", "no_scan", "torn", "twin"]
    assert not (tmp_path / "weights").exists()


def relabelled(result, values):
    return replace(result, labels=Volume(np.array(values, np.uint8)[result.labels.array], result.labels.grid))


def renamed(result, first, second):
    points = result.landmarks_lps
    return replace(result, landmarks_lps=points | {first: points[second], second: points[first]})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: renamed(r, "nadir_lcc", "nadir_ncc"), "order of a valve"),
        (lambda r: renamed(r, "commissure_rl", "commissure_ln"), "order of a valve"),
        (lambda r: renamed(r, "ostium_r", "ostium_l"), "ostia"),
        (lambda r: replace(r, landmarks_lps={"nadir_rcc": np.zeros(3)}), "lacks the landmarks nadir_lcc"),
        (lambda r: replace(r, landmarks_lps=r.landmarks_lps | {"ostium_l": np.full(3, 900)}), "outside its scan"),
        (lambda r: relabelled(r, [0, 1, 2, 1, 4]), "left coronary cusp is empty"),
        (lambda r: relabelled(r, [0, 1, 3, 2, 4]), "another cusp's nadir"),
        (lambda r: replace(r, labels=None), "no segmentation"),
    ],
)
def test_wrong_labels_of_a_valve_are_found(ct, truth, change, cause):
    entry = Entry("a", "valve", None, None)
    assert not faults(entry, ct, truth, VALVE_STAGES)
    assert cause in faults(entry, ct, change(truth), VALVE_STAGES)[0]


def test_only_what_a_network_needs_is_asked_for(ct, truth, heart):
    entry = Entry("a", "valve", None, None)
    assert not faults(entry, ct, replace(truth, labels=None), ["fine"])
    assert not faults(entry, ct, relabelled(truth, [0, 1, 1, 1, 1]), ["root"])
    assert not faults(entry, heart.ct, relabelled(heart.truth, [0, 1, 0, 0, 0]), ["lv"])
    assert "do not lie as" in faults(entry, heart.ct, relabelled(heart.truth, [0, 3, 4, 1, 2]), CHAMBER_STAGES)[0]
    assert "Hounsfield" in faults(entry, Volume(ct.array + 1024, ct.grid), truth, ["fine"])[0]


def test_other_conventions_give_the_same_chambers(heart, proposal, tmp_path):
    ours = heart.truth.labels.nearest_on(heart.ct.grid)

    def write(name, values):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_volume(Volume(np.array(values, np.int16)[ours.array], ours.grid), tmp_path / name)

    write("ct_train_1001_label.nii.gz", [205, 500, 600, 420, 550])
    write("one_file/heartchambers_highres.nii.gz", [1, 3, 5, 2, 4])
    for label, name in enumerate(["ventricle_left", "ventricle_right", "atrium_left", "atrium_right"], start=1):
        write(f"s0001/segmentations/heart_{name}.nii.gz", np.arange(5) == label)
    write_volume(heart.ct, tmp_path / "ct_train_1001_image.nii.gz")
    save_result(proposal, tmp_path / "s0001")  # an automatic result is no reference
    assert find_entries(tmp_path, "chambers", predicted=True)[1].is_unreviewed
    assert "ct_train_1001_label" not in [case.name for case in find_cases(tmp_path, tmp_path / "out")[0]]
    entries = find_entries(tmp_path, "chambers")
    assert [(e.name, bool(e.scan)) for e in entries] == [("one_file", False), ("s0001", False), ("ct_train_1001", True)]
    for entry in entries:
        result = read_result(entry, None, trusted=True)
        assert np.array_equal(result.labels.nearest_on(ours.grid).array, ours.array)
        assert result.measurements["volume_la"].value == pytest.approx(
            heart.truth.measurements["volume_la"].value, rel=0.03
        )


@pytest.mark.parametrize(
    "text",
    [
        "case,patient,phase,calcium\n007,P1,systole,yes\nb,P1,diastole,no\n",
        "\ufeffOur study\r\n\r\nCase ID;Patient ID;Cardiac phase;Severe calcification;\r\n"
        "7;p1;ES;TRUE;\r\nB;P1; End-diastole ;0;\r\n",
    ],
)
def test_a_list_of_cases_as_typed_and_as_saved(text, tmp_path):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    assert read_stated(tmp_path, ["007", "b"]) == {
        "007": {"patient": "p1", "phase": "systole", "calcium": "calcified"},
        "b": {"patient": "p1", "phase": "diastole", "calcium": "not calcified"},
    }
    with pytest.raises(InputError, match="no patient for c"):
        read_stated(tmp_path, ["007", "b", "c"])


@given(st.integers(0, 1000), st.integers(5, 60))
def test_folds_are_stratified_keep_patients_together_and_test_each_once(seed, patients):
    rng = np.random.default_rng(seed)
    calcium = rng.choice(["calcified", "not calcified"], patients)
    cases = [Facts(f"p{n}", None, phase, calcium[n]) for n in range(patients) for phase in ("systole", "diastole")]
    parts = splits.parts_of(cases, seed)
    assert parts[::2] == parts[1::2]
    for wanted in ({"calcified"}, {"not calcified"}, set(calcium)):
        sizes = Counter(part for part, own in zip(parts[::2], calcium, strict=True) if own in wanted)
        assert np.ptp([sizes[part] for part in range(5)]) <= 1
    roles = np.array([[splits.role(part, fold) for part in range(5)] for fold in range(1, 6)])
    assert all(Counter(own) == {"training": 3, "validation": 1, "test": 1} for own in (*roles, *roles.T))


@given(st.lists(st.integers(-9000, 9000), min_size=3, max_size=3), st.integers(3, 9))
def test_an_exported_scan_keeps_its_checksum_where_positions_lie_halfway(tmp_path_factory, tenths, spacing):
    grid = Grid((3, 4, 5), np.array(tenths) / 10 + 0.005, AXIAL * (spacing / 10 + 0.035))
    scan = Volume(np.arange(60, dtype=np.int16).reshape(grid.shape), grid)
    assert checksum(read_ct(write_scan([scan], tmp_path_factory.mktemp("case")))) == checksum(scan)
