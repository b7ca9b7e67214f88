"""Formula scenes of version 2 reproduce the runs of the release that saved them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from gdviz.io.scene_format import deserialize_scene, read_archive, save_scene, serialize_scene
from gdviz.viewmodel.frame import compute_runs

LESSON = Path(__file__).with_name("version-2-formulas.gdviz")
EXPECTED_RUNS = json.loads(LESSON.with_suffix(".json").read_text(encoding="utf-8"))
PAGES = read_archive(LESSON.read_bytes(), LESSON.name).pages


def assert_same_run(scene, expected):
    (run,) = compute_runs(scene)
    param_history = run.trainer.problem.transform.to_original(run.run_to_completion().param_history)
    assert run.outcome == expected["outcome"]
    assert run.last_epoch == expected["epochs"]
    assert param_history[0] == pytest.approx(expected["start"], rel=1e-9, abs=0)
    assert param_history[-1] == pytest.approx(expected["theta"], rel=1e-6, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("index", range(len(EXPECTED_RUNS) - 1))
def test_version_2_page_gives_released_run_before_and_after_saving(index, tmp_path):
    assert_same_run(PAGES[index], EXPECTED_RUNS[index])
    save_scene(PAGES[index], path := tmp_path / "page.gdviz")
    assert_same_run(read_archive(path.read_bytes(), path.name), EXPECTED_RUNS[index])


def test_version_2_run_stops_at_minimum_that_release_missed():
    assert_same_run(PAGES[-1], EXPECTED_RUNS[-1] | {"outcome": "converged", "epochs": 68})


def test_version_2_scene_gives_released_run():
    manifest = json.loads(json.dumps(serialize_scene(PAGES[0]))) | {"version": 2}
    del manifest["selection"]["legacy_formula"]
    assert_same_run(deserialize_scene(manifest, PAGES[0].data.table), EXPECTED_RUNS[0])


def test_version_2_run_has_minimum_that_release_missed():
    (run,) = compute_runs(PAGES[5])
    assert run.trainer.problem.solution.best_minimum.original_params[1] == pytest.approx(
        0.06072749060083935
    )


def test_changing_formula_clears_legacy_formula():
    selection = PAGES[0].data.selection
    assert selection.legacy_formula == selection.model
    assert replace(selection, model="a*b^x").legacy_formula is None


def test_version_3_scene_gives_saved_run():
    path = LESSON.with_name("version-3.gdviz")
    scene = read_archive(path.read_bytes(), path.name)
    (run,) = compute_runs(scene)
    param_history = run.trainer.problem.transform.to_original(run.run_to_completion().param_history)
    assert scene.data.selection.legacy_formula is None
    assert param_history[0] == pytest.approx([6.6e-15, 0.0182], rel=1e-9, abs=0)
    assert param_history[-1] == pytest.approx(
        [5.549961835935597e-52, 0.06072749060083935], rel=1e-4, abs=0
    )
