"""Measures what a mistake costs outside its own task. With follow-through, that is nothing."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from svmgrade.authoring.audit import catalogue
from svmgrade.authoring.audit.cases import AuditCase
from svmgrade.authoring.audit.findings import Audit
from svmgrade.authoring.audit.grafts import Host, hosts, write_graft
from svmgrade.course.layout import solution_file
from svmgrade.course.model import Course
from svmgrade.results import Result

_HOSTS_FOR_A_TASK = 3


def audit_follow_through(
    audit: Audit,
    course: Course,
    seed: int,
    quick: bool,
    run: Callable[[Course, list[AuditCase]], None],
) -> None:
    """Put each mistake into right solutions, and grade the tasks that can reach it."""

    def case(host: Host, source: str, record: Callable[[Result], None]) -> AuditCase:
        return AuditCase(partial(write_graft, course, host, source), host.callers, seed, record)

    def note_callers_that_fit(host: Host, result: Result) -> None:
        if callers := audit.callers_that_fit(host, result):
            fitting.append(host._replace(callers=callers))

    # A caller may need more of its own helper than the docstring says. So try a right graft first,
    # and take the next host in place of one that does not fit.
    fitting: list[Host] = []
    waiting = hosts(course, with_styles=not quick)
    while waiting := [own for own in waiting if own]:
        controls = []
        for own in waiting:
            task = own[0].task
            lacking = _HOSTS_FOR_A_TASK - sum(host.task == task for host in fitting)
            right = (course.root / solution_file(task.stage)).read_text("utf-8-sig")
            controls += [case(h, right, partial(note_callers_that_fit, h)) for h in own[:lacking]]
            del own[: lacking or None]
        run(replace(course, follow_through=False), controls)
    known = [mistake for mistake in catalogue.mistakes(course) if not (quick and mistake.hangs)]
    cases = [
        case(host, mistake.source, partial(audit.add_graft, mistake, host))
        for host in fitting
        for mistake in [m for m in known if m.task == host.task.name][: 1 if quick else None]
    ]
    run(course, cases)
