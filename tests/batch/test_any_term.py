"""Random terms: after any runs, edits and resubmissions, every uploaded mark is right."""

import tempfile
from decimal import Decimal
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from svmgrade.errors import SvmgradeError
from tests.batch.classes import HALF, MARGINS, RIGHT, TASK, WRONG, Teacher, scores
from tests.batch.exports import canvas_export

ONLY = [TASK, "functional_margins"]
WORK = {RIGHT + MARGINS: 4, HALF + MARGINS: 3, RIGHT: 2, WRONG: 0, "no code": None}
IDS = {"ann": "101", "bob": "102", "cy": "103"}
students, work = st.sampled_from(sorted(IDS)), st.sampled_from(list(WORK))


class Term(RuleBasedStateMachine):
    """Keeps its own account of the latest work, the instructor's entries and the LMS."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.teacher = Teacher(Path(self.folder.name))
        self.count = 500
        self.in_lms = {name: self.new_file(name, WRONG) for name in IDS}
        self.downloads = []
        self.latest = {}  # the newest work that a run has been given: (count, code)
        self.penalties, self.sets, self.outdated_sets = {}, {}, set()
        self.cells, self.by_hand = dict.fromkeys(IDS, ""), set()
        self.new_download(with_export=True)

    def teardown(self):
        self.folder.cleanup()

    def new_file(self, name, code):
        self.count += 1
        return self.count, code

    @rule(name=students, code=work)
    def resubmit(self, name, code):
        self.in_lms[name] = self.new_file(name, code)

    @rule(with_export=st.booleans())
    def new_download(self, with_export):
        path = f"{len(self.downloads)}.zip"
        files = {f"{n}_{IDS[n]}_{count}_hw.py": code for n, (count, code) in self.in_lms.items()}
        self.teacher.download(files, path)
        self.downloads.append(path)
        self.arrive(self.in_lms)
        if with_export:
            self.exported_by_hand = set(self.by_hand)
        export = self.teacher.export(canvas_export(self.cells, points=4)) if with_export else None
        self.run(path, gradebook=export)

    @rule(data=st.data())
    def old_download(self, data):
        self.run(data.draw(st.sampled_from(self.downloads)))

    @precondition(lambda self: all(self.in_lms[n][0] <= self.latest[n][0] for n in IDS))
    @rule(name=students, code=work)
    def mail(self, name, code):
        file = self.new_file(name, code)
        self.teacher.download({f"{name}_{IDS[name]}/{self.count}.py": code}, "mail")
        self.arrive({name: file})
        self.run("mail")

    @rule(name=students, points=st.sampled_from(["-1", "0.5"]), sets=st.booleans())
    def adjust(self, name, points, sets):
        self.count += 1
        if sets:
            self.sets[name] = abs(Decimal(points)), self.count
            self.outdated_sets.discard(name)
        else:
            self.penalties.setdefault(name, []).append((Decimal(points), self.count))
        lines = [f"{n},{p},no. {c}" for n, own in self.penalties.items() for p, c in own]
        self.teacher.adjust(*lines, *(f"{n},set {p},no. {c}" for n, (p, c) in self.sets.items()))

    @rule()
    def upload(self):
        marks = self.teacher.uploaded()
        self.cells |= {n: marks[IDS[n]] for n in IDS if IDS[n] in marks and n not in self.by_hand}

    @rule(name=students)
    def mark_by_hand_in_the_lms(self, name):
        self.cells[name] = "3.25"
        self.by_hand.add(name)

    @rule(file=st.sampled_from(["grades.csv", "gradebook.csv"]))
    def type_into(self, file):
        path = self.teacher.out / file
        typed = path.read_bytes() + b"somebody,1\n"
        path.write_bytes(typed)
        try:
            self.run(self.downloads[-1])
        except SvmgradeError:
            assert path.read_bytes() == typed
        else:
            raise AssertionError(f"a row typed into {file} was lost")
        path.unlink()
        self.run(self.downloads[-1])

    @rule()
    def look(self):
        before = self.teacher.files()
        self.teacher.run(self.downloads[-1], only=[TASK])
        assert self.teacher.files() == before

    def arrive(self, files):
        for name, file in files.items():
            if file > self.latest.get(name, (0, "")):
                self.latest[name] = file
                self.outdated_sets |= {name} & self.sets.keys()

    def expected(self, name):
        score = WORK[self.latest[name][1]]
        if name in self.sets:
            if name in self.outdated_sets and self.sets[name][0] != score:
                return None
            score = self.sets[name][0]
        penalty = sum(points for points, _ in self.penalties.get(name, []))
        return None if score is None else max(0, score + penalty)

    def run(self, path, **options):
        entries = self.teacher.out / "adjustments.csv"
        written = entries.read_bytes() if entries.exists() else None
        before = scores(self.teacher.out) if (self.teacher.out / "grades.csv").exists() else {}
        after = self.teacher.run(path, only=ONLY, **options)
        assert written in (None, entries.read_bytes())
        marks = {name: self.expected(name) for name in IDS}
        assert {n: Decimal(m) if m else None for n, m in after.items()} == {
            f"{name}_{IDS[name]}": mark for name, mark in marks.items()
        }
        assert {number: Decimal(mark) for number, mark in self.teacher.uploaded().items()} == {
            IDS[name]: mark
            for name, mark in marks.items()
            if mark is not None and name not in self.exported_by_hand
        }
        if before:
            changed = {name for name in after if before[name] != after[name]}
            assert {change.student for change in self.teacher.outcome.changes} == changed


def test_no_uploaded_mark_differs_from_the_latest_work_and_the_instructors_entries(warm_pool):
    run_state_machine_as_test(
        Term,
        settings=settings(
            derandomize=True,
            database=None,
            deadline=None,
            max_examples=15,
            stateful_step_count=25,
            suppress_health_check=list(HealthCheck),
        ),
    )
