"""Packs the feedback pages for the bulk upload of Moodle or Brightspace."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from svmgrade.batch.intake.lms_filenames import moodle_folder
from svmgrade.batch.output.student_files import feedback_path
from svmgrade.batch.people.members import Member
from svmgrade.batch.plan import Plan
from svmgrade.batch.records import Record
from svmgrade.batch.store import FEEDBACK_ZIP, Store
from svmgrade.reports.review import Review

_ONLY_PERSONAL_PAGES = "Not in feedback.zip, since each member's page has a personal adjustment"


def write_feedback_zip(
    store: Store,
    plan: Plan,
    members: Sequence[Member],
    records: Mapping[str, Record],
    review: Review,
) -> bool:
    """Return whether there is such a zip."""
    stems = dict(_recipients(plan, {member.name: member for member in members}, records, review))
    path, partial = store.out / FEEDBACK_ZIP, store.staging / FEEDBACK_ZIP
    if not stems:
        path.unlink(missing_ok=True)
        return False
    with zipfile.ZipFile(partial, "w") as archive:
        for folder, stem in sorted(stems.items()):
            page = feedback_path(store, stem).read_bytes()
            archive.writestr(zipfile.ZipInfo(f"{folder}/feedback.html"), page, zipfile.ZIP_DEFLATED)
    partial.replace(path)
    return True


def _recipients(
    plan: Plan, members: Mapping[str, Member], records: Mapping[str, Record], review: Review
) -> Iterator[tuple[str, str]]:
    """Yield each folder that the LMS expects, with the stem of the page that goes into it."""
    class_list = plan.class_list
    for name, record in records.items():
        if not record.student.feedback_folder:
            continue
        # The LMS shows a group's page to all members, so it must hold nobody's own adjustment.
        group = class_list.groups.get(class_list.group_submissions.get(name, ""), [name])
        lines = {one: set(plan.adjustments.get(one, [])) for one in group}
        shared = set.intersection(*lines.values())
        if fitting := [one for one in group if lines[one] == shared and one in members]:
            yield record.student.feedback_folder, members[fitting[0]].stem
        else:
            review.add(_ONLY_PERSONAL_PAGES, text=", ".join(group))
    # Moodle also takes feedback for students who uploaded nothing, unless it has groups itself.
    rows = Counter(name for _, name in class_list.matching.pairs)
    has_groups = class_list.group_submissions or max(rows.values(), default=0) > 1
    if plan.gradebook and plan.gradebook.export.is_moodle_worksheet and not has_groups:
        for person, name in class_list.matching.pairs:
            if name in members and not (name in records and records[name].student.feedback_folder):
                yield moodle_folder(person.name, person.number), members[name].stem
