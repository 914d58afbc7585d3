"""What takes a helper's place in the student's worker. It holds no code of the solution."""

import builtins
import contextlib
import inspect
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from svmgrade.worker import wire
from svmgrade.worker.child.bans import Bans
from svmgrade.worker.child.stand_ins.forms import in_form_of, sample
from svmgrade.worker.child.stand_ins.values import LARGE_BYTES, Packer, Unpacker
from svmgrade.worker.protocol import Outline, StandInCall

Ask = Callable[[StandInCall], tuple[bytes, bytes]]
STAND_IN_MODULE = "stand_in"
_ANSWERS_KEPT = 2000
_SAMPLES = 2


class Proxies:
    """Makes the proxies of one worker, and sends their calls. `ask` returns the encoded reply."""

    def __init__(self, outlines: dict[str, Outline], ask: Ask, bans: Bans) -> None:
        self.outlines, self._ask, self._bans = outlines, ask, bans
        self._classes: dict[str, type] = {}
        self._packer = Packer(_kind_of, keeps_arrays=True)
        self._unpacker = Unpacker(self._blank)
        # A solver asks the same again and again, and each trip takes far longer than the work.
        self._answers: dict[tuple[str, str, bytes, bytes], tuple[bytes, bytes]] = {}
        self._overhead = 0.0
        self._one_caller = threading.Lock()

    def in_place_of(self, task: str, own: object) -> object:
        """The proxy for a task. `own` is the student's version, or None if there is none."""
        if getattr(own, "_stands_in_for", None) == task:
            return own
        if not self.outlines[task].methods:
            return _proxy_function(self, task, own)
        self._classes[task] = _proxy_class(self, task, own)
        return self._classes[task]

    def call(self, task: str, method: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        with self._one_caller:
            start = time.thread_time()
            arguments = self._packer.pack([args, kwargs])
            key = task, method, *wire.encode(arguments)
            if (answer := self._answers.get(key)) is None:
                answer = self._ask(StandInCall(task, method, arguments, self._overhead))
                self._overhead = 0.0
                if len(self._answers) >= _ANSWERS_KEPT:
                    self._answers.clear()
                if sum(map(len, (*key, *answer))) < 2 * LARGE_BYTES:
                    self._answers[key] = answer
            value, error = wire.decode(*answer)
            result = self._unpacker.unpack(value)
            self._overhead += time.thread_time() - start
        if error is not None:
            kind = next(vars(builtins)[name] for name in error["kinds"] if name in vars(builtins))
            raise kind(error["text"])
        return result

    @contextlib.contextmanager
    def unnoticed(self) -> Iterator[None]:
        """For running the student's faulty helper. What it does is not held against its caller."""
        used, start = self._bans.used, time.thread_time()
        with contextlib.redirect_stdout(None):
            yield
        self._bans.used = used
        self._overhead += time.thread_time() - start

    def attributes_of(self, target: object) -> dict[str, Any]:
        """The attributes that can travel. A student's subclass may hold others, such as a log."""
        trial_run = Packer(_kind_of, keeps_arrays=False)
        kept = {}
        for name, value in vars(target).items():
            with contextlib.suppress(TypeError):
                trial_run.pack(value)
                kept[name] = value
        return kept

    def _blank(self, kind: str) -> object:
        if kind not in self._classes:  # a part of another stand-in, which only holds its data
            self._classes[kind] = _ProxyClass(kind, (), {"_stands_in_for": kind})
        return object.__new__(self._classes[kind])


def _proxy_function(proxies: Proxies, task: str, own: Any) -> Callable[..., Any]:
    """It is called as the student's own function is, and answers in the same form."""
    outline = proxies.outlines[task]
    signature = inspect.signature(own) if inspect.isfunction(own) else None
    model, samples_left = None, _SAMPLES if outline.imitates and callable(own) else 0

    def send(*args: Any, **kwargs: Any) -> Any:
        return proxies.call(task, "", list(args), kwargs)

    def proxy(*args: Any, **kwargs: Any) -> Any:
        nonlocal model, samples_left
        if model is None and samples_left:
            samples_left -= 1
            with proxies.unnoticed():
                model = sample(own, args, kwargs)
        if signature is not None:
            args, kwargs = _by_position(signature, outline.parameters, args, kwargs)
        return in_form_of(model, send(*args, **kwargs))

    # A watched call tells the tasks apart by their code, so each proxy needs code of its own.
    send.__code__ = send.__code__.replace(co_name=task)
    proxy.__name__, proxy.__module__ = task, STAND_IN_MODULE
    vars(proxy).update(__wrapped__=send, _stands_in_for=task)
    return proxy


def _by_position(
    own: inspect.Signature, count: int, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The first `count` arguments, by the student's own parameter names and defaults."""
    if not kwargs and len(args) == count and all(arg is not None for arg in args):
        return args, kwargs
    try:
        bound = own.bind(*args, **kwargs)
    except TypeError:
        return args, kwargs
    bound.apply_defaults()
    values: list[Any] = []
    for name, value in bound.arguments.items():
        # By a common convention, f(A, B=None) means f(A, A).
        is_repeat = value is None and own.parameters[name].default is None and len(values) == 1
        values.append(values[0] if is_repeat else value)
    return (tuple(values[:count]), {}) if len(values) >= count else (args, kwargs)


class _ProxyClass(type):
    """Keeps its methods when a later line, such as `Model.fit = fit`, sets the student's own."""

    def __setattr__(cls, name: str, value: object) -> None:
        if "_stands_in_for" not in vars(cls) or name not in vars(cls):
            super().__setattr__(name, value)


def _proxy_class(proxies: Proxies, task: str, own: object) -> type:
    """A class with the stand-in's methods, and with the further ones that the student wrote."""

    def remote(name: str) -> Callable[..., Any]:
        def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
            sent = [proxies.attributes_of(self), *args]
            is_self, value, attributes = proxies.call(task, name, sent, kwargs)
            vars(self).update(attributes)
            return self if is_self else value

        return method

    outline = proxies.outlines[task]
    written = inspect.getmembers_static(own, inspect.isfunction) if isinstance(own, type) else []
    members: dict[str, object] = {name: f for name, f in written if not name.startswith("__")}
    members |= {name: remote(name) for name in outline.methods}
    members |= {name: property(remote(name)) for name in outline.properties}
    return _ProxyClass(task, (), {**members, "_stands_in_for": task})


def _kind_of(value: object) -> str | None:
    return getattr(type(value), "_stands_in_for", None)
