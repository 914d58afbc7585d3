"""Keeps each hand-in of a download as an attempt of a student. No attempt is ever forgotten."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch.answers import AnswerReader, FoundAnswer
from svmgrade.batch.download import Download, with_commits
from svmgrade.batch.exports import ExportRow, moodle_delay, moodle_drafts, moodle_state
from svmgrade.batch.ledger import Attempt, Ledger, StudentRecord, Work, digest
from svmgrade.batch.names import file_stem, id_key, normalised
from svmgrade.batch.platforms import HandIn
from svmgrade.batch.store import Store
from svmgrade.batch.times import moments
from svmgrade.course.model import Course
from svmgrade.errors import UnreadableSubmission
from svmgrade.reports.class_rows import Review
from svmgrade.submission import filenames, limits
from svmgrade.submission.select import Selected, select
from svmgrade.submission.tree import Item, open_archive
from svmgrade.support import safe_name, short_hash

_OLD_DOWNLOAD = (
    "The download holds an older submission, so the newer one still counts "
    "(to go back, delete the student's file in results/ and run again)"
)
_SAME_FILES = (
    "Moodle shows a newer time for the same files "
    "(if the download is older than the worksheet, download again)"
)
_RAW_BYTES = 200 * limits.MB
_LONGEST_PATH = 800
_START_OF_FILE = 8  # enough bytes to recognise an archive whose name does not say what it is
_STRING_OR_COMMENT = re.compile(
    r"""(?s)(\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)|"(?:\\.|[^"\n])*+"?|'(?:\\.|[^'\n])*+'?)|#[^\n]*"""
)


def enrol(download: Download, ledger: Ledger) -> None:
    """Give the download's students their earlier names, and add the new ones to the ledger."""
    known = ledger.students
    by_number = {(one.platform, one.number): one for one in known.values() if one.number}
    # Work that came by e-mail has no id of the LMS, but it may have filled a row of the export.
    by_row = {ledger.rows.get(name): one for name, one in known.items() if not one.platform}
    present = {student.name for student in download.students}
    taken = {normalised(student.stem) for student in known.values()}
    for student in download.students:
        renamed = by_number.get((student.platform, student.number))
        for text in (student.number, *student.logins) if student.platform else ():
            renamed = renamed or by_row.get(id_key(text))
        if student.name not in known and renamed and renamed.name not in present:
            student.name = renamed.name
            present.add(student.name)
        if (earlier := known.get(student.name)) is None:
            student.stem = file_stem(student.name, taken)
            taken.add(normalised(student.stem))
            known[student.name] = student
        elif student.platform or len(student.logins) > len(earlier.logins) > 0:
            group = student.group if download.pull else earlier.group
            known[student.name] = replace(
                student, stem=earlier.stem, group=group, attempts=earlier.attempts
            )
    for name, student in known.items():
        student.is_absent = name not in present


class WorkKeeper:
    """Copies files into the store, and reads the answers in them."""

    def __init__(self, store: Store, reader: AnswerReader) -> None:
        self.store, self.reader, self._course = store, reader, reader.course
        self._answers = cache(lambda written: self.reader.answers(self.documents(written)))

    def keep(
        self, items: Mapping[str, Item], refusal: str = "", known: Iterable[Work] = ()
    ) -> Work:
        """Files that are among the `known` are not read again, so their versions stay the same."""
        raw = _raw_digest(items, refusal)
        for work in known:
            is_read = work.written is not None or not self._course.questions
            if work.raw == raw and is_read and self.store.work(work.code) is not None:
                return work
        written = None
        if self._course.questions:
            documents = self.reader.keep(items)
            written = self._save(Snapshot(documents)) if documents else ""
        try:
            if refusal:
                raise UnreadableSubmission(refusal)
            snapshot = pack(items)
        except UnreadableSubmission as error:
            return Work(code=digest(error), written=written, raw=raw, refusal=str(error))
        work = _with_essence(
            Work(code=self._save(snapshot), written=written, raw=raw), snapshot.files
        )
        # Without code, another PDF is another attempt.
        return work if work.modules else replace(work, essence=raw)

    def described(self, work: Work) -> Work:
        """Work out the essence and the modules of work that an older version has kept."""
        files = self.store.work(work.code) if work.code else None
        return _with_essence(work, files) if files else work

    def documents(self, written: str | None) -> dict[str, bytes]:
        files = self.store.work(written) if written else None
        return {name: content or b"" for name, content in (files or {}).items()}

    def answers(self, work: Work) -> Mapping[str, FoundAnswer]:
        return self._answers(work.written) if self._course.questions else {}

    def likeness(self, work: Work) -> tuple[str, ...]:
        """The same for two attempts if the second changes no code and no answer."""
        return work.essence or work.verdicts or work.code, *self._versions(work)

    def is_same(self, one: Work, other: Work) -> bool:
        """Whether both are the same files, as far as they were read."""
        if one.code != other.code:
            return False
        if None in (one.written, other.written) or one.written == other.written:
            return True
        if one.raw and other.raw:
            return self._versions(one) == self._versions(other)
        return self._as_0_2_read_it(one) == self._as_0_2_read_it(other)

    def _as_0_2_read_it(self, work: Work) -> object:
        """That version kept only the answers under their headings, and documents."""
        texts = [[text.split() for _, text in one.passages] for one in self.answers(work).values()]
        files = self.documents(work.written).items()
        return texts, {content for name, content in files if name.endswith((".pdf", ".docx"))}

    def _versions(self, work: Work) -> list[str]:
        return [answer.version for answer in self.answers(work).values()]

    def _save(self, snapshot: "Snapshot") -> str:
        self.store.save_work(key := snapshot.digest(), snapshot.files)
        return key


class Arrivals:
    """Decides for each hand-in whether it is a new attempt, and where it stands among the rest."""

    def __init__(self, keeper: WorkKeeper, download: Download, review: Review) -> None:
        self._keeper, self._download, self._review = keeper, download, review
        self._newest_file = max((one.attempt.file_id for one in download.hand_ins), default=0)

    def add_to(self, ledger: Ledger, course: Course) -> None:
        newest_first = sorted(self._download.hand_ins, key=lambda h: h.attempt.order, reverse=True)
        for whole in newest_first:
            with ExitStack() as stack:
                for hand_in in reversed(with_commits(whole, course.deadline, stack)):
                    self._add(hand_in, [ledger.students[one.name] for one in hand_in.students])
        for student in ledger.students.values():
            number_attempts(student)

    def _add(self, hand_in: HandIn, students: Sequence[StudentRecord]) -> None:
        known = [attempt.arrived for student in students for attempt in student.attempts]
        work = self._keeper.keep(hand_in.items, hand_in.refusal, known)
        for student in students:
            new = replace(hand_in.attempt, arrived=work, download=self._download.path)
            self._recognise_work_of_0_1(student, work)
            if not new.source and any(one.source for one in student.attempts):
                self._add_by_hand(student, work)
            elif new.order:
                self._add_in_order(student.attempts, new)
            else:
                self._add_without_order(student, new)

    def _add_by_hand(self, student: StudentRecord, work: Work) -> None:
        """A loose file under an LMS student's name stands in for their latest attempt."""
        if not any(self._keeper.is_same(one.work, work) for one in student.attempts):
            replace_by_hand(self._keeper, student.attempts, student.attempts[-1], work)

    def _add_in_order(self, attempts: list[Attempt], new: Attempt) -> None:
        peers = [one for one in attempts if one.source == new.source]
        same = [one for one in peers if one.order == new.order] or [
            one for one in peers if not one.order and self._keeper.is_same(one.arrived, new.arrived)
        ]
        if same:
            self._update(same[-1], new)
        else:
            later = (p for p, a in enumerate(attempts) if a in peers and a.order > new.order)
            attempts.insert(next(later, len(attempts)), new)

    def _add_without_order(self, student: StudentRecord, new: Attempt) -> None:
        attempts = student.attempts
        peers = [one for one in attempts if one.source == new.source]
        same = [
            one
            for one in peers
            if (
                one.file_id == new.file_id
                if one.file_id and new.file_id
                else self._keeper.is_same(one.arrived, new.arrived)
            )
        ]
        again = new
        if same and (same[-1].late is False or same[-1].times):
            again = replace(new, late=same[-1].late)  # the same files cannot become late
        if same and same[-1] is peers[-1]:
            self._update(same[-1], again)
            if same[-1].by_hand:
                self._review.add(_OLD_DOWNLOAD, student.name)
            return
        later = [one for one in peers if one.file_id > new.file_id > 0]
        if (same or later) and not self._is_newer_than(peers[-1]):
            self._review.add(_OLD_DOWNLOAD, student.name)
            if same:
                self._update(same[-1], again)
            else:
                attempts.insert(attempts.index(later[0]), new)
        elif not any(
            one.by_hand and self._keeper.is_same(one.by_hand, new.arrived) for one in attempts[-1:]
        ):
            attempts.append(new)

    def _is_newer_than(self, latest: Attempt) -> bool:
        """Whether this download was made after that attempt. Then old files were handed in anew."""
        return latest.download == self._download.path or self._newest_file > latest.file_id > 0

    def _update(self, old: Attempt, new: Attempt) -> None:
        """A known attempt keeps what the download does not tell."""
        if new.arrived.refusal and old.arrived.code and not old.arrived.refusal:
            new = replace(new, arrived=old.arrived)  # a file that the LMS has lost is still here
        is_same = self._keeper.is_same(old.arrived, new.arrived)
        if old.arrived.code and not is_same:
            old.by_hand = None
        # Marks hang on the answers as they were first read.
        if not is_same or old.arrived.written is None:
            old.arrived = replace(new.arrived, verdicts=old.arrived.verdicts)
        old.file_id, old.team = new.file_id or old.file_id, new.team or old.team
        if new.times or new.late is not None:
            old.late, old.is_time_lost = new.late, False
        if new.order or new.times:
            old.order, old.times, old.is_commit = new.order, new.times, new.is_commit
            old.due, old.own_due = new.due, new.own_due

    def _recognise_work_of_0_1(self, student: StudentRecord, work: Work) -> None:
        """That version kept no files. Its key for the verdicts tells whether these are the same."""
        for attempt in student.attempts:
            grading, _, key = attempt.arrived.verdicts.partition(" ")
            if key and not attempt.arrived.code:
                files = (self._keeper.store.work(work.code) or {}).items()
                code_only = Snapshot(
                    {name: text for name, text in files if filenames.kind_of(name)}
                )
                keys = [digest(grading, each) for each in (work.code, code_only.digest())]
                if key in (*keys, work.code):
                    attempt.arrived = replace(work, verdicts=attempt.arrived.verdicts)
                elif any(map(self._keeper.store.verdicts, keys)):
                    older = Attempt(arrived=work, source=attempt.source, is_time_lost=True)
                    student.attempts.insert(0, older)
                return


def number_attempts(student: StudentRecord) -> None:
    for attempt in student.attempts:
        attempt.number = attempt.number or 1 + max(one.number for one in student.attempts)


def replace_by_hand(
    keeper: WorkKeeper, attempts: Sequence[Attempt], target: Attempt, work: Work
) -> None:
    """Put work in place of an attempt and of its copies. It keeps their times."""
    work = replace(work, written=work.written or target.work.written)
    likeness = keeper.likeness(target.work)
    for attempt in attempts:
        if keeper.likeness(attempt.work) == likeness:
            attempt.by_hand = work


def add_listed_time(student: StudentRecord, time: str) -> None:
    """A download's roster dates the latest attempt, unless that time is an earlier attempt's."""
    known = [text for one in student.attempts for text in (one.listed_time, *one.times)]
    if student.attempts and not any(moments(text) == moments(time) for text in known):
        student.attempts[-1].listed_time = time


def add_moodle_times(rows: Sequence[tuple[StudentRecord, ExportRow]], review: Review) -> None:
    """Moodle's download has no times. Its worksheet has that of each student's latest attempt."""
    rows = [(s, row) for s, row in rows if s.platform == "Moodle" and (row.status or row.submitted)]
    # In any language, a row without a time among rows with times says that nothing was handed in.
    has_times = any(row.submitted for _, row in rows)
    drafts = moodle_drafts(row.status for _, row in rows if row.submitted or not has_times)
    for student, row in rows:
        attempts = [one for one in student.attempts if one.source]
        is_described = attempts and (row.submitted or not has_times)
        if is_described and (attempt := _described(student, attempts, row, review)):
            attempt.times = [row.submitted] if row.submitted else []
            attempt.status, attempt.late = row.status, bool(moodle_delay(row.status))
            attempt.is_draft, attempt.is_time_lost = moodle_state(row.status) in drafts, False
        for one in attempts:
            one.is_time_lost = one.late is None
        number_attempts(student)


def _described(
    student: StudentRecord, attempts: Sequence[Attempt], row: ExportRow, review: Review
) -> Attempt | None:
    """Return the attempt that a row of the worksheet is about. A worksheet may be an old one."""
    if moodle_state(row.status).startswith("no submission"):
        return None
    latest, times = attempts[-1], moments(row.submitted)
    dated = [(one, moments(one.times[0])) for one in attempts if one.times]
    for attempt, known in reversed(dated):
        if attempt.times == [row.submitted] or (set(times) & set(known)):
            return attempt
    if not dated or not times or not dated[-1][1]:
        return latest if times or not dated else None
    shift = times[0] - dated[-1][1][0]
    if not latest.times:
        return latest if shift > timedelta(0) else None
    is_other_zone = not shift % timedelta(minutes=15) and abs(shift) < timedelta(days=1)
    if is_other_zone and moodle_delay(row.status) == moodle_delay(latest.status):
        return latest
    if shift < timedelta(0):
        return None
    review.add(_SAME_FILES, student.name)
    student.attempts.append(replace(latest, number=0))
    return student.attempts[-1]


# The files of an attempt


@dataclass(frozen=True)
class Snapshot:
    """The files that can change a result, by relative path. None stands for a link."""

    files: Mapping[str, bytes | None]
    adapter: bytes = b""  # the instructor's file that says how to call this code

    def digest(self) -> str:
        listing = [
            (name, content if content is None else hashlib.sha256(content).hexdigest())
            for name, content in sorted(self.files.items())
        ]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()

    def unpack(self, folder: Path) -> Path:
        """Write the files into a new folder, and return it."""
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if content is not None:
                (folder / name).write_bytes(content)
                continue
            with suppress(OSError):  # The link leads nowhere. The judge only needs to see it.
                (folder / name).symlink_to(".nowhere")
        return folder


def pack(items: Mapping[str, Item]) -> Snapshot:
    """Copy the files that the judge would read, and the names of those that it cannot read."""
    left = limits.Quotas()
    chosen = select(items, left)
    if chosen and all(file.kind == "link" for file in chosen):
        raise UnreadableSubmission("The submission is a link, and links are not followed. Copy it.")
    files: dict[str, bytes | None] = {}
    taken: set[str] = set()
    for file in [file for file in chosen if file.kind != "other"] or chosen:
        path = _path(file)
        if path.lower() in taken:  # some file systems do not tell A.py from a.py
            path = f"{short_hash('/'.join(file.parts))}/{path}"
        taken.add(path.lower())
        files[path] = _content(file, left)
    if any(folder.as_posix() in files for name in files for folder in Path(name).parents):
        raise UnreadableSubmission("A file and a folder of the submission have the same name.")
    return Snapshot(files)


def _content(file: Selected, left: limits.Quotas) -> bytes | None:
    if file.is_readable:
        return file.read(left)
    if file.kind == "closed":
        return file.item.read(_START_OF_FILE)
    return None if file.kind == "link" else b""


def _path(file: Selected) -> str:
    path = "/".join(map(safe_name, file.parts))
    if len(path.encode()) > _LONGEST_PATH:
        raise UnreadableSubmission(f"A path is past the limit of {_LONGEST_PATH} bytes.")
    return path


def _raw_digest(items: Mapping[str, Item], refusal: str) -> str:
    """Past a limit, the largest files are told only by their sizes."""
    try:
        files = select(items, limits.Quotas())
    except UnreadableSubmission as error:
        return digest(error, refusal)
    hashes, left = [], _RAW_BYTES
    for file in sorted(files, key=lambda file: (not file.is_readable, file.item.size or 0)):
        with suppress(UnreadableSubmission):
            if (size := file.item.size) and (left := left - size) >= 0:
                hashes.append(hashlib.sha256(file.item.read(size)).hexdigest())
    return digest([(file.parts, file.item.size) for file in files], hashes, refusal)


def _with_essence(work: Work, files: Mapping[str, bytes | None]) -> Work:
    code = sorted(_modules(files, limits.Quotas(), limits.ARCHIVE_DEPTH))
    return (
        replace(work, essence=digest(*code), modules=tuple(name for name, _ in code))
        if code
        else work
    )


def _modules(
    files: Mapping[str, bytes | None], left: limits.Quotas, depth: int
) -> Iterator[tuple[str, str]]:
    """Yield each module's name, and a digest of its code without comments and outputs."""
    for name, content in files.items():
        kind, inside = filenames.kind_of(name), {}
        if content and kind == "archive" and depth:
            with (
                suppress(UnreadableSubmission),
                open_archive(name, io.BytesIO(content), left) as root,
            ):
                inside = {f.name: f.read(left) for f in select({"": root}, left) if f.is_readable}
        if inside:
            yield from _modules(inside, left, depth - 1)
        elif content:
            yield filenames.import_name(name), _without_comments(content, kind)


def _without_comments(content: bytes, kind: str) -> str:
    try:
        texts = [content.decode("utf-8-sig")]
        if kind == "ipynb":
            cells = json.loads(texts[0])["cells"]
            texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return hashlib.sha256(content).hexdigest()
    codes = (_STRING_OR_COMMENT.sub(r"\1", "\n".join(text.splitlines())) for text in texts)
    return digest(*(line.rstrip() for code in codes for line in code.splitlines() if line.strip()))
