"""Words for a call that gave no answer: an exception, a time-out, a crash."""

from svmgrade.checks.failures import NEVER_ENDS, Failure, OutOfMemory, StudentError, Unanswered
from svmgrade.results import Location, encodable
from svmgrade.worker.host.client import Frame, Raised, WorkerLost

_LINE_SHOWN = 120


def raised(error: Raised, memory_mb: int) -> Failure:
    trace = "".join(f"\n{_place(frame)}" for frame in error.frames[-4:])
    location = _location(error.frames[-1]) if error.frames else None
    text = error.text[:1000]
    if "MemoryError" in error.kinds:
        return OutOfMemory(f"{_out_of_memory(memory_mb)} {text}{trace}", None, location)
    if "SystemExit" in error.kinds:
        seen = f"Your code called sys.exit ({text}) in place of returning."
    elif "EOFError" in error.kinds:
        seen = f"Your code waits for input(), and there is nobody to type ({text})."
    else:
        seen = f"Your code raised {text}"
    return StudentError(seen + trace, error.kinds, location)


def lost(loss: WorkerLost, name: str, about: str, limit: str, memory_mb: int) -> Failure:
    if loss.reason == "time":
        return _timed_out(loss, f"{name} timed out{about}: it went past {limit}.")
    if loss.reason == "memory":
        return OutOfMemory(_out_of_memory(memory_mb))
    return Unanswered(
        {
            "ended": f"The process that ran {name} {loss.ending} before it answered{about}.",
            "garbled": f"The process that ran {name} sent a malformed reply. Your code must not "
            "write to file descriptors that it did not open.",
            "loading": "Your code crashes or hangs while it is being loaded.",
        }[loss.reason]
    )


def _timed_out(loss: WorkerLost, seen: str) -> Failure:
    """The second half of the samples is compared, since a stuck solver often starts well."""
    late = [sample for sample in loss.samples[len(loss.samples) // 2 :] if sample]
    is_asleep = loss.budget.asleep > loss.budget.spent / 2
    if is_asleep:
        seen += " It was sleeping or waiting, not computing."
    if len(late) < 2:
        return Unanswered(seen)
    # The frames that every sample shares hold the loop. Deeper ones are helpers that come and go.
    levels = []
    for level in zip(*late, strict=False):
        if len({(frame.file, frame.line, frame.function) for frame in level}) > 1:
            break
        levels.append(level)
    if not levels:
        return Unanswered(seen)
    loops = [level for level in levels if level[0].text.lstrip().startswith("while")]
    frame = (loops or levels)[0 if loops else -1][0]
    watched = levels[: levels.index(loops[0]) + 1] if loops else levels
    is_still = all(f.state == level[0].state for level in watched for f in level)
    is_stuck = is_still and bool(loops) and not is_asleep
    if is_stuck:
        seen += " It looks stuck: the loop goes on, but none of its arrays changes any more."
    elif not is_still:
        seen += " Its numbers were still changing, so it is slow, or it goes round in circles."
    return Unanswered(
        f"{seen}\n{_place(frame)}", NEVER_ENDS if is_stuck else None, _location(frame)
    )


def _out_of_memory(memory_mb: int) -> str:
    return f"Your code ran out of memory: the limit is {memory_mb} MB."


def _location(frame: Frame) -> Location:
    cell = None if frame.cell is None else min(max(frame.cell, 0), 10**9)
    return Location(encodable(frame.file[:200]), min(max(frame.line, 0), 10**9), cell)


def _place(frame: Frame) -> str:
    return f"  {_location(frame)}, in {frame.function[:80]}: {frame.text.strip()[:_LINE_SHOWN]}"
