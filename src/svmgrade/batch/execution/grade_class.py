"""Gives each student's submission its verdicts: stored ones if they still hold, or new ones."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed

from msgspec.structs import replace

from svmgrade.batch.execution.local_pool import JudgePool
from svmgrade.batch.execution.snapshot import Snapshot
from svmgrade.batch.output.copies import solver_fingerprints
from svmgrade.batch.records import Record, Verdicts, digest
from svmgrade.batch.store import Store
from svmgrade.course.model import Course
from svmgrade.results import Result

Progress = Callable[[int, int], object]  # is told how many are graded, and of how many

TRIES = 3
_FILES_NOT_KEPT = "The output folder does not hold its files. Put it into a download again."


class ClassGrading:
    """Grades a class, and stores each verdict as soon as it is there."""

    def __init__(self, course: Course, store: Store, seed: int, *, confine: bool) -> None:
        self._course, self._store, self.seed = course, store, seed
        self.checks = digest(course.fingerprint(), confine)
        self.judged = 0  # the submissions that needed a judge in this run
        self._stopping = threading.Event()
        self._lasting_faults: set[str | None] = set()

    def verdicts(
        self,
        records: Iterable[Record],
        regraded: str,
        open_pool: Callable[[], JudgePool],
        jobs: int | None,
        progress: Progress,
    ) -> Generator[tuple[Record, Verdicts]]:
        """The student `regraded` is judged again, even if verdicts are stored."""
        waiting: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            is_forced = record.student.name == regraded and not record.refusal
            if not is_forced and (verdicts := self._known(record)):
                yield record, verdicts
            else:
                waiting[record.work].append(record)
        if not waiting:
            return
        progress(0, len(waiting))
        pool = open_pool()
        with ThreadPoolExecutor(jobs or pool.capacity) as threads:
            try:
                futures = {threads.submit(self._judge, work, pool): work for work in waiting}
                for count, done in enumerate(as_completed(futures), 1):
                    for record in waiting[futures.pop(done)]:
                        self.judged += 1
                        yield record, done.result()
                    progress(count, len(waiting))
            finally:
                self._stopping.set()
                threads.shutdown(wait=False, cancel_futures=True)
                pool.close()

    def _known(self, record: Record) -> Verdicts | None:
        if record.refusal:
            return self._ungraded(record.refusal)
        if record.work:
            return self._stored(self._key(record.work))
        return self._stored(record.verdicts) or self._ungraded(_FILES_NOT_KEPT)

    def _judge(self, work: str, pool: JudgePool) -> Verdicts:
        if (files := self._store.work(work)) is None:
            return self._ungraded(_FILES_NOT_KEPT)
        for _ in range(TRIES):
            verdicts = pool.grade(Snapshot(files), self.seed)
            # Stopping closes the judges in the middle of their work. That is no verdict.
            if self._stopping.is_set():
                raise CancelledError
            if not verdicts.result.is_grader_fault:
                tasks = {task.name for task in self._course.all_tasks}
                verdicts.solvers = solver_fingerprints(verdicts.sources, tasks)
                self._save(self._key(work), verdicts)
                return verdicts
            if verdicts.result.reason in self._lasting_faults:
                break  # a broken check would otherwise run three times for every student
        self._lasting_faults.add(verdicts.result.reason)
        return verdicts

    def _save(self, key: str, verdicts: Verdicts) -> None:
        if verdicts.result.missing_modules:
            return  # the next run tries again, since the module may be there by then
        if verdicts.result.status == "graded":
            self._store.save_verdicts(key, verdicts.merged(self._store.verdicts(key)))
        else:
            self._store.save_verdicts(self._refusal_key(key), verdicts)

    def _stored(self, key: str) -> Verdicts | None:
        for candidate in (key, self._refusal_key(key)):
            verdicts = self._store.verdicts(candidate)
            if verdicts and (result := verdicts.result.rescaled(self._course)):
                return replace(verdicts, result=result)
        return None

    def _key(self, work: str) -> str:
        return digest(self.checks, self.seed, work)

    def _refusal_key(self, key: str) -> str:
        """Work that cannot be graded for some tasks may still be graded for others."""
        return digest(key, *sorted(self._course.chosen))

    def _ungraded(self, reason: str) -> Verdicts:
        return Verdicts(Result.ungraded(self._course, self.seed, reason))
