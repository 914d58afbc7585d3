"""Reads Canvas's file names: `<name>[_LATE]_<user id>_<file id>_<the student's file name>`.

Other names can look the same, such as `hw_3_20230001_ann.py`. And a group's name can end in a
number, as in `team_1_5001_9001_svm.py`. So the names of a download are read together.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from svmgrade.batch.intake.clues import Clues, Upload
from svmgrade.batch.intake.item_kinds import is_paperwork
from svmgrade.batch.intake.separate_works import count_separate_works
from svmgrade.batch.people.identity import Submitter
from svmgrade.submission.files.tree import Item

_IDS = (
    r"(?P<late>LATE_)?(?P<number>\d+|anon_[A-Za-z0-9]{5})_"
    r"(?:(?P<file_id>\d+)_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
)
_SHORTEST_NAME = re.compile(rf"(?:(?P<name>\S*?)_)??{_IDS}")
_IDS_ALONE = re.compile(_IDS)
_USUAL_ID = 100  # a smaller number is more likely the end of a group's name than an id


def canvas_uploads(items: Sequence[Item], clues: Clues) -> list[Upload]:
    """Return the files that Canvas named, or none if this is not a Canvas download."""
    readings = [found for item in items if not item.is_folder and (found := _readings(item))]
    certain = {options[0].student.name for options in readings if len(options) == 1}

    def likelihood(upload: Upload) -> tuple[bool, ...]:
        student = upload.student
        is_usual = int(student.number) >= _USUAL_ID and int(student.attempt or 0) >= _USUAL_ID
        is_known = clues.knows_number(student.number)
        is_named = is_known and clues.knows_name(student.full_name)
        return is_named, student.name in certain, is_known, is_usual

    uploads = [max(found, key=likelihood) if found[1:] else found[0] for found in readings]
    work = [item for item in items if not is_paperwork(item)]
    return uploads if 2 * len(uploads) >= len(work) and _is_canvas(uploads, clues) else []


def _readings(item: Item) -> list[Upload]:
    """Canvas lets a name end in a number, but removes the underscores around one inside it."""
    if not (first := _SHORTEST_NAME.fullmatch(item.name)):
        return []
    name, number = first["name"] or "", first["number"]
    if first["name"] is None and number.isdigit():
        return []  # only an anonymous download has no names
    readings = [_upload(item, name, first)]
    second = _IDS_ALONE.fullmatch(item.name, first.end("number") + 1)
    if second and not first["late"] and (number + second["number"]).isdigit():
        readings.append(_upload(item, f"{name}_{number}", second))
    return readings


def _upload(item: Item, name: str, ids: re.Match[str]) -> Upload:
    student = Submitter(
        name=f"{name}_{ids['number']}".lstrip("_"),
        platform="Canvas",
        number=ids["number"],
        full_name=name,
        late=bool(ids["late"]),
        attempt=ids["file_id"].zfill(20) if ids["file_id"] else "",  # a newer file has a larger id
    )
    return Upload(student, ids["file"] or ids["entry"], item)


def _is_canvas(uploads: Sequence[Upload], clues: Clues) -> bool:
    """In Canvas each id has one name, and the files of one id are one student's work."""
    files: dict[tuple[str, str], dict[str, Item]] = defaultdict(dict)
    for upload in uploads:
        files[upload.student.number, upload.student.full_name][upload.name] = upload.item
    numbers, names = {number for number, _ in files}, {name for _, name in files}
    if len(numbers) < len(files):
        return False
    if any(clues.knows_number(n) and clues.knows_name(name) for n, name in files):
        return True
    merged = [own for own in files.values() if count_separate_works(own, clues.course) > 1]
    has_one_name = len(names) == 1 and "" not in names
    return not (merged and has_one_name) and 4 * sum(map(len, merged)) <= 3 * len(uploads)
