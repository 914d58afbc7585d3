"""What a release wrote opens whole. Each folder here is that release's own output, never edited."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from svmgrade.batch.run import Batch, run_batch
from svmgrade.course.config import load_course
from svmgrade.results import Result
from tests.batch.classes import RIGHT, TASK, scores, write_folder
from tests.support import ROOT

each_release = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


def holds(new, old):
    """Whether `new` has all the data of `old`. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@each_release
def test_its_results_lose_no_field(release):
    stored = [path.read_bytes() for path in release.glob("output/results/*.json")]
    assert len(stored) >= 3
    for text in stored:
        assert holds(json.loads(Result.from_json(text).to_json()), json.loads(text))


@each_release
def test_its_assignment_file_opens(release, tmp_path):
    shutil.copy(release / "assignment.toml", tmp_path)
    shutil.copytree(ROOT / "graders", tmp_path / "graders")
    course = load_course(tmp_path)
    assert (course.max_score, len(course.all_stages)) == (100, 11)


@pytest.mark.parametrize("release", [Path(__file__).with_name("0.1.0")])
def test_its_output_folder_keeps_seed_grades_adjustments_and_gradebook(release, course, tmp_path):
    out = shutil.copytree(release / "output", tmp_path / "output")
    path = write_folder(tmp_path / "class", {"late.py": RIGHT})
    run_batch(
        Batch(course=course.select([TASK]), path=path, out=out, confine=sys.platform == "linux")
    )
    assert scores(out) == {"damaged": "1", "late": "2", "right": "2", "wrong": "0.5"}
    marks = [row.split(",")[-1] for row in (out / "gradebook.csv").read_text("utf-8").splitlines()]
    assert marks[2:] == ["10", "2.5", "5", "10"]
    assert Result.from_json((out / "results/late.json").read_bytes()).seed == 7
    assert (out / "results/wrong.json").read_bytes() == (
        release / "output/results/wrong.json"
    ).read_bytes()
