"""A course of one task, worth 90 points, with a deadline."""

from svmgrade.course.config import load_course

DEADLINE = "due = 2026-10-24T23:59:00-07:00\n[late]\npercent_per_day = 10\n"


def one_task_course(folder, more="", deadline=DEADLINE):
    course = load_course()
    off = "".join(f"[stages.{stage.name}]\nenabled = false\n" for stage in course.stages[1:])
    dropped = "".join(f"{task.name} = 0\n" for task in course.stages[0].tasks[1:])
    tasks = f"[stages.kernels.tasks]\nlinear_kernel = 90\n{dropped}"
    (folder / "course").mkdir(exist_ok=True)
    text = f'extends = "svm"\n{deadline}{off}{tasks}{more}'
    (folder / "course/assignment.toml").write_text(text, encoding="utf-8")
    return folder / "course"
