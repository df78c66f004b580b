import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from cardioseg import InputError, evaluate
from cardioseg.anatomy import NADIRS
from cardioseg.cli import main
from cardioseg.evaluation.comparison import compare
from cardioseg.evaluation.tables import Tables
from cardioseg.geometry.volume import Volume
from cardioseg.io.case import save_result
from cardioseg.io.markups import write_landmarks
from cardioseg.measure.result import refused
from cardioseg.results import Finding, Measurement, Provenance


def test_the_command_scores_changed_refused_and_missing_predictions(labelled, truth, tmp_path):
    reference, prediction, name = tmp_path / "reference", tmp_path / "prediction", "=a<b>"
    for case in (name, "refused", "missing"):
        shutil.copytree(labelled / "a", reference / case, ignore=shutil.ignore_patterns("" if case == name else "ct.*"))
    (reference / "cases.csv").write_text(f"Case;Calcium\n{name};yes\n")
    shutil.copytree(labelled / "a" / "valve", prediction / name / "valve")
    up = truth.landmarks_lps["ostium_r"] - truth.landmarks_lps["nadir_rcc"]
    normal = np.cross(*np.diff([truth.landmarks_lps[n] for n in NADIRS], axis=0))
    down = -2 * np.sign(normal @ up) * normal / np.linalg.norm(normal)
    moved = {key: point + down * (key in NADIRS) for key, point in truth.landmarks_lps.items()}
    write_landmarks(moved, prediction / name / "valve" / "landmarks.mrk.json")
    save_result(refused(Provenance("valve"), [Finding("no_heart", "None.")]), prediction / "refused")

    assert main(["evaluate", f"--reference={reference}", f"--prediction={prediction}", f"-o{tmp_path}/out"]) == 0
    summary = json.loads((tmp_path / "out" / "summary.json").read_bytes())
    errors = [2] * 3 + [0] * 5
    assert summary["landmark_error_mm"]["mean"] == pytest.approx(np.mean(errors))
    assert summary["landmark_error_mm"]["sd"] == pytest.approx(np.std(errors, ddof=1))
    assert [case["reason"] for case in summary["without_prediction"]] == ["no prediction", "refused: no_heart"]
    assert {key: scores["dice"]["mean"] for key, scores in summary["segments"].items()} == dict.fromkeys(
        ["root", "rcc", "lcc", "ncc", "whole_root"], 1
    )
    height = summary["measurements"]["coronary_height_left"]
    assert height["difference"]["mean"] == pytest.approx(2, abs=0.1)  # so the stale values were not taken
    assert (height["withheld"], height["significant_below"]) == (2, 0.05 / 19)
    assert summary["groups"]["diastole, calcified"]["cases"] == 1
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 2
    with (tmp_path / "out" / "by_case.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["case"] == "'" + name


def test_the_root_is_scored_between_nadirs_and_junction(case, truth):
    heights = case.scan.patient.root_frame.height(np.moveaxis(truth.labels.grid.points(), 0, -1))
    short = Volume(truth.labels.array * ((heights > -3) & (heights < 36)), truth.labels.grid)
    found = compare("", truth, replace(truth, labels=short)).segments
    assert found["root"] == (1, 0, 0, 0)
    assert found["whole_root"].dice < 0.9


def test_a_withheld_size_or_another_list_of_sizes_is_no_agreement(truth):
    def sized(*sizes, cause=None):
        size = Measurement(next(iter(sizes), None), also=sizes[1:], cause=cause)
        return replace(truth, labels=None, measurements={"size_sapien_3": size})

    none_fits = sized(cause="not_applicable")
    pairs = [
        (sized(23), sized(23)),
        (none_fits, none_fits),
        (sized(23), sized(23, 26)),
        (sized(23), sized(cause="motion")),
    ]
    sizing = Tables([compare("", *pair) for pair in pairs]).sizing
    assert sizing == {"size_sapien_3": {"n": 4, "same": 2, "withheld": 1, "agreement": 0.5}}


def test_chambers_get_dice_and_volumes_and_no_other_files_are_replaced(heart, proposal, tmp_path):
    save_result(heart.truth, tmp_path / "reference")
    save_result(proposal, tmp_path / "prediction")
    summary = evaluate(tmp_path / "reference", tmp_path / "prediction", tmp_path / "out")
    assert 0.85 < summary["segments"]["lv"]["dice"]["mean"] < 1
    difference = proposal.measurements["volume_ra"].value - heart.truth.measurements["volume_ra"].value
    assert summary["measurements"]["volume_ra"]["difference"]["mean"] == pytest.approx(difference, abs=0.002)
    assert summary["landmark_error_mm"]["mean"] is None
    with pytest.raises(InputError, match="not of an evaluation"):
        evaluate(tmp_path / "reference", tmp_path / "prediction", tmp_path / "prediction" / "chambers")
    with pytest.raises(InputError, match="no case of the same name"):
        evaluate(tmp_path / "reference", tmp_path / "out", tmp_path / "out")
