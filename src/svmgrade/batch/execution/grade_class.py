"""Grades what has no verdicts yet, and stores each result as it comes."""

import hashlib
import threading
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from msgspec.structs import replace

from svmgrade.batch.execution.local_pool import JudgePool
from svmgrade.batch.execution.snapshot import Snapshot, pack
from svmgrade.batch.intake.group import Submission
from svmgrade.batch.marks.adjustments import Adjustment
from svmgrade.batch.output.student_files import publish
from svmgrade.batch.store import Record, Store, Verdicts
from svmgrade.course.model import Course
from svmgrade.errors import UnreadableSubmission
from svmgrade.reports.class_rows import GradeRow
from svmgrade.results import Result

TRIES = 3
KEPT = "Not in this download: the earlier hand-in stands."


@dataclass
class ClassGrading:
    """`key` stands for everything but the hand-in that can change a verdict."""

    course: Course
    store: Store
    seed: int
    confine: bool
    stems: Mapping[str, str]
    adjustments: Mapping[str, list[Adjustment]]
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.key = _digest(self.course.fingerprint(), self.seed, self.confine)
        self._stopping = threading.Event()
        self._lasting_faults: set[str | None] = set()

    def unchanged(self, hand_in: Submission) -> list[GradeRow] | None:
        """Publishes a hand-in that needs no judge. None if it does."""
        return self._settle(hand_in, None)

    def graded(
        self, hand_ins: Sequence[Submission], pool: JudgePool, jobs: int
    ) -> Generator[list[GradeRow]]:
        with ThreadPoolExecutor(jobs) as threads:
            try:
                for done in as_completed(
                    threads.submit(self._settle, one, pool) for one in hand_ins
                ):
                    yield done.result() or []
            finally:
                self._stopping.set()
                threads.shutdown(wait=False, cancel_futures=True)
                pool.close()

    def kept(self, record: Record) -> GradeRow:
        """A student of an earlier download, whose files are no longer at hand."""
        note = KEPT
        verdicts = self._stored(record.verdicts)
        if verdicts is None:
            reason = "These checks never ran on it. Put it in the download again."
            verdicts = self._ungraded(reason)
        elif record.grading != self.key:
            note += " It was graded with earlier checks or another seed."
        return self._publish(record, verdicts, note)

    def _settle(self, hand_in: Submission, pool: JudgePool | None) -> list[GradeRow] | None:
        try:
            if hand_in.refusal:
                raise UnreadableSubmission(hand_in.refusal)
            snapshot = pack(hand_in.items)
        except UnreadableSubmission as error:
            key, verdicts = _digest(error), self._ungraded(str(error))
            self._save(key, verdicts)
        else:
            key = _digest(self.key, snapshot.digest())
            if stored := self._stored(key):
                verdicts = stored
            elif pool is None:
                return None
            else:
                verdicts = self._judged(key, snapshot, pool)
        origin = hand_in.students[0].name
        records = [Record(s, self.stems[s.name], key, self.key, origin) for s in hand_in.students]
        for record in records:
            if not verdicts.result.is_grader_fault:
                self.store.save_record(record)
        return [self._publish(record, verdicts) for record in records]

    def _judged(self, key: str, snapshot: Snapshot, pool: JudgePool) -> Verdicts:
        for _ in range(TRIES):
            verdicts = pool.grade(snapshot, self.seed)
            # Stopping closes the judges under their work, which must not count against it.
            if self._stopping.is_set():
                raise CancelledError
            if not verdicts.result.is_grader_fault:
                self._save(key, verdicts)
                return verdicts
            if verdicts.result.reason in self._lasting_faults:
                break  # a broken check would cost the whole class three times over
        self._lasting_faults.add(verdicts.result.reason)
        return verdicts

    def _save(self, key: str, verdicts: Verdicts) -> None:
        if verdicts.result.status == "graded":
            self.store.save_verdicts(key, verdicts.merged(self.store.verdicts(key)))
        else:
            self.store.save_verdicts(self._refusal_key(key), verdicts)

    def _stored(self, key: str) -> Verdicts | None:
        for candidate in (key, self._refusal_key(key)):
            verdicts = self.store.verdicts(candidate)
            if verdicts and (result := verdicts.result.rescaled(self.course)):
                return replace(verdicts, result=result)
        return None

    def _refusal_key(self, key: str) -> str:
        """What is unreadable for some tasks may be readable for others."""
        return _digest(key, *sorted(self.course.chosen))

    def _ungraded(self, reason: str) -> Verdicts:
        return Verdicts(Result.ungraded(self.course, self.seed, reason))

    def _publish(self, record: Record, verdicts: Verdicts, note: str = "") -> GradeRow:
        adjustments = self.adjustments.get(record.student.name, ())
        return publish(self.store.out, record, verdicts, adjustments, note)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(list(map(str, parts))).encode()).hexdigest()[:32]
