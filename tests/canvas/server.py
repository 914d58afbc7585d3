"""A small Canvas on 127.0.0.1, with its file storage on a second port.

It follows Canvas's source: submissions_api_controller.rb, late_policy_controller.rb, the models
of an assignment and a submission, and the API's pages on paging, throttling and file uploads.
"""

import email.policy
import itertools
import json
import re
import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~SecretOfTheTests"
DUE = datetime(2026, 10, 25, 6, 59, tzinfo=UTC)
TEACHER, TEST_STUDENT, GROUP_SET = 9, 999, 50
PAGE_SIZE = 3
_ASSIGNMENT = r"/api/v1/courses/7/assignments/(?:42|43)"


@dataclass
class Enrolled:
    """A student and their submission."""

    id: int
    name: str
    files: dict = field(default_factory=dict)  # names by file id
    text: str | None = None
    submitted: datetime | None = None
    due: datetime | None = DUE
    status: str | None = None
    seconds_late_override: int = 0
    group: int | None = None
    submitted_with: int | None = None
    is_assigned: bool = True
    excused: bool = False
    score: float | None = None
    grader: int | None = None
    comments: list = field(default_factory=list)
    earlier: list = field(default_factory=list)  # the student as they were at each earlier attempt

    @property
    def attempt(self):
        return len(self.earlier) + 1 if self.submitted else None

    @property
    def seconds_late(self):
        if self.status == "late":
            return self.seconds_late_override
        return (
            max(0, (self.submitted - self.due).total_seconds())
            if self.submitted and self.due
            else 0
        )

    @property
    def late(self):
        return not self.excused and (
            self.status == "late" if self.status else self.seconds_late > 0
        )


class FakeCanvas:
    def __init__(self):
        self.students = {TEST_STUDENT: Enrolled(TEST_STUDENT, "Student, Test")}
        self.stored, self.file_ids = {}, itertools.count(5001)
        self.settings = {
            "name": "SVM",
            "due_at": _time(DUE),
            "points_possible": 10.0,
            "grading_type": "points",
            "group_category_id": None,
            "grade_group_students_individually": False,
        }
        self.late_percent = None
        self.requests, self.storage_tokens, self.faults, self.gradings = [], [], [], []
        self._servers = [_serve(self._api), _serve(self._storage)]
        self.site, self.storage = (f"http://127.0.0.1:{s.server_port}" for s in self._servers)
        self.address = f"{self.site}/courses/7/assignments/42"

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def enrol(self, user, name, code=None, **facts):
        self.students[user] = Enrolled(user, name, **facts)
        if facts.get("group"):
            self.settings["group_category_id"] = GROUP_SET
        if code is not None:
            self.submit(user, {"svm.py": code}, facts.get("submitted"))
        return self.students[user]

    def submit(self, user, files, at=None):
        names = {self._keep(name, text.encode()): name for name, text in files.items()}
        self.submit_again(user, names, at)

    def submit_again(self, user, names, at=None):
        """Hand in files that Canvas already holds. They keep their ids."""
        for member in self._team(self.students[user]):
            if member.files or member.text:
                member.earlier = [*member.earlier, replace(member)]
                member.status = None
            member.files, member.submitted_with = names, member.group
            member.submitted = at or DUE - timedelta(hours=1)

    def fail(self, pattern, answer, *, skip=0, times=1, after_acting=False):
        """Give `answer` to requests that match. None cuts the line, and a function is called."""
        plan = [False] * skip + [True] * times
        self.faults.append((pattern, plan, answer, after_acting))

    def count(self, pattern):
        return sum(bool(re.search(pattern, line)) for line in self.requests)

    def scores(self):
        return {user: one.score for user, one in self.students.items() if one.score is not None}

    def pages(self, user):
        comments = self.students[user].comments
        return [self.stored[file["id"]][1] for one in comments for file in one["attachments"]]

    def _keep(self, name, content):
        self.stored[file := next(self.file_ids)] = name, content
        return file

    def _team(self, student):
        group = student.group
        team = [s for s in self.students.values() if s is student or (group and s.group == group)]
        return sorted(team, key=lambda member: member.id)

    def _api(self, method, url, headers, body):
        self.requests.append(line := f"{method} {url.path}")
        if headers["Authorization"] != f"Bearer {TOKEN}":
            errors = {"errors": [{"message": f"Invalid: {headers['Authorization']}"}]}
            return 401, errors, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}
        form = parse_qs(body.decode() or url.query)
        for pattern, plan, answer, after_acting in self.faults:
            if re.search(pattern, line) and plan and plan.pop(0):
                if after_acting:
                    self._route(line, url, form)
                if not callable(answer):
                    return answer
                answer()
        return self._route(line, url, form)

    def _route(self, line, url, form):
        everyone = sorted(self.students.values(), key=lambda one: one.id)
        if re.fullmatch(f"GET {_ASSIGNMENT}", line):
            return 200, {"id": int(line[-2:]), "course_id": 7, **self.settings}
        if re.fullmatch("GET /api/v1/courses/7/(search_)?users", line):
            return self._page(url, form, [_user(s) for s in everyone if s.id != TEST_STUDENT])
        if line == "GET /api/v1/courses/7/groups":
            return self._page(url, form, self._groups(form))
        if line == "GET /api/v1/courses/7/late_policy" and self.late_percent is not None:
            policy = {"late_submission_deduction": self.late_percent}
            return 200, {"late_policy": {**policy, "late_submission_deduction_enabled": True}}
        if re.fullmatch(f"GET {_ASSIGNMENT}/submissions", line):
            rows = [self._submission(one, form) for one in everyone if one.is_assigned]
            return self._page(url, form, rows)
        if found := re.fullmatch(rf"(GET|PUT) {_ASSIGNMENT}/submissions/(\d+)", line):
            student = self.students[int(found[2])]
            if found[1] == "PUT":
                student = self._update(student, form)
            return 200, self._submission(student, form)
        if re.fullmatch(rf"POST {_ASSIGNMENT}/submissions/\d+/comments/files", line):
            params = {"filename": form["name"][0], "key": "signed"}
            return 200, {"upload_url": f"{self.storage}/upload", "upload_params": params}
        if found := re.fullmatch(r"GET /api/v1/files/(\d+)/create_success", line):
            return 200, self._file(int(found[1]))
        if found := re.fullmatch(r"GET /files/(\d+)/download", line):
            return 302, b"", {"Location": f"{self.storage}/{found[1]}"}
        return 404, {"errors": [{"message": "The specified resource does not exist."}]}

    def _storage(self, method, url, headers, body):
        self.storage_tokens.append(headers["Authorization"])
        if method == "GET":
            return 200, self.stored[int(url.path[1:])][1]
        head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
        *_, part = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
        file = self._keep(part.get_filename(), part.get_payload(decode=True))
        return 303, b"", {"Location": f"{self.site}/api/v1/files/{file}/create_success"}

    def _page(self, url, form, rows):
        page = int(form.get("page", [1])[0])
        query = urlencode({**form, "page": page + 1}, doseq=True)
        link = {"Link": f'<{self.site}{url.path}?{query}>; rel="next"'}
        rest = rows[(page - 1) * PAGE_SIZE :]
        return 200, rest[:PAGE_SIZE], link if rest[PAGE_SIZE:] else {}

    def _groups(self, form):
        everyone = list(self.students.values())
        groups = [
            {**_group(group), "group_category_id": GROUP_SET}
            | {"users": [_user(one) for one in everyone if one.group == group]}
            for group in sorted({one.group for one in everyone if one.group})
        ]
        groups.append({**_group(1), "group_category_id": 1, "users": list(map(_user, everyone))})
        assert form["include[]"] == ["users"]
        return groups

    def _file(self, file):
        name, content = self.stored[file]
        url = f"{self.site}/files/{file}/download?verifier=abc"
        return {"id": file, "display_name": name, "size": len(content), "url": url}

    def _submission(self, one, form):
        days = -(-one.seconds_late // 86400) if one.late and one.score else 0
        deducted = days * (self.late_percent or 0) * self.settings["points_possible"] / 100
        row = {
            "id": 70000 + one.id,
            "assignment_id": 42,
            "user_id": one.id,
            "attempt": one.attempt,
            "submitted_at": _time(one.submitted),
            "cached_due_date": _time(one.due),
            "submission_type": "online_upload" if one.files else one.text and "online_text_entry",
            "body": one.text,
            "late": one.late,
            "late_policy_status": one.status,
            "seconds_late": int(one.seconds_late),
            "excused": one.excused or None,
            "entered_score": one.score,
            "score": one.score and one.score - deducted,
            "grader_id": one.grader,
        }
        if one.files:
            row["attachments"] = [self._file(file) for file in one.files]
        extras = {"group": _group(one.submitted_with), "submission_comments": one.comments}
        if "submission_history" in form.get("include[]", []):
            versions = [*one.earlier, one]
            extras["submission_history"] = [
                self._submission(version, {"include[]": ["group"]}) for version in versions
            ]
        return row | {name: extras[name] for name in form.get("include[]", [])}

    def _update(self, student, form):
        """After a group's mark, Canvas goes on with the first submission that it has marked."""
        if grade := form.get("submission[posted_grade]"):
            self.gradings.append(student.id)
            alone = self.settings["grade_group_students_individually"]
            team = [student] if alone else self._team(student)
            marked = [member for member in team if member is student or not member.excused]
            for member in marked:
                member.score, member.grader, member.excused = float(grade[0]), TEACHER, False
            student = marked[0]
        if any(key.startswith("comment[") for key in form):
            files = [self._file(int(file)) for file in form.get("comment[file_ids][]", [])]
            comment = {"id": len(self.requests), "author_id": TEACHER, "attachments": files}
            student.comments.append(comment | {"attempt": int(*form.get("comment[attempt]", [1]))})
        return student


def _time(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _user(one):
    return {"id": one.id, "sortable_name": one.name, "login_id": f"u{one.id}"}


def _group(group):
    return {"id": group, "name": group and "Team"}


def _serve(answer_for):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            if answer := answer_for(self.command, urlsplit(self.path), self.headers, sent):
                status, content, headers = (*answer, {})[:3]
                body = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PUT = respond

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server
