"""The forms in which a trainer may want its data."""

import re
from itertools import product
from typing import NamedTuple

from .code import QP, is_named
from .roles import Role
from .trainers import Trainer


class Layout(NamedTuple):
    """The form of the data. In `points` and `holder`, {0} stands for an array."""

    points: str = "{0}"  # with any further columns
    labels: str = "y"
    holder: str = "{0}"  # turns the rows into what the code wants, such as a DataFrame
    table: str = ""  # points and labels in one argument
    width: int = 0  # the number of features, if columns of zeros are added
    is_fixed: bool = False  # a script's own lines may not change the data
    is_repeated: bool = False  # each point is given several times, with as much less of C
    zoom: float = 1  # the points are multiplied by this

    def rows_from(self, array: str) -> str:
        return self.points.format(array if self.zoom == 1 else f"({self.zoom} * {array})")

    def points_from(self, array: str) -> str:
        return self.holder.format(self.rows_from(array))

    @property
    def has_ones(self) -> bool:
        return "np.ones" in self.points


ROWS = Layout()
ZERO_ONE = "(y > 0).astype(int)"
_LABELS = ["y", "y.astype(int)", ZERO_ONE, "y[:, None]", f"{ZERO_ONE}[:, None]"]
_SIGNS = ["y", "y[:, None]"]
_PANDAS = {"values", "iloc", "loc", "to_numpy", "columns", "iterrows", "drop"}
_LAYOUTS = [
    *(Layout(labels=labels) for labels in _LABELS),
    *(Layout(labels=labels, holder="{0}.T") for labels in ("y", "y[None, :]", ZERO_ONE)),
    Layout(labels="y.tolist()", holder="{0}.tolist()"),
]
_MATRICES = Layout(labels="np.asmatrix(y).T", holder="np.asmatrix({0})")
# For code that uses one of the words: what holds the points, and the labels that go with it.
_HOLDERS = [
    (_PANDAS, "pd.DataFrame({0})", ["pd.Series(y)", f"pd.Series({ZERO_ONE})", "pd.DataFrame(y)"]),
    ({"torch"}, "torch.tensor({0}).float()", ["torch.tensor(y).float()"]),
    ({"items"}, "[dict(enumerate(row)) for row in {0}]", ["y"]),
    ({"toarray", "todense", "getrow", "indices"}, "scipy.sparse.csr_matrix({0})", _SIGNS),
]
WITH_ONES = [Layout("np.c_[{0}, np.ones(len({0}))]"), Layout("np.c_[np.ones(len({0})), {0}]")]
_PADDED = "np.pad({{0}}, [(0, 0), (0, {} - X.shape[1])])"
_TABLES = ["np.c_[{X}, y]", "np.c_[y, {X}]", "list(zip(X, y))", "{1: X[y > 0], -1: X[y < 0]}"]
# Finds the number of features in code that has it as a constant.
_WIDTH = (
    r"(?i)(?:zeros|ones|rand\w*\(|reshape|size|\] \*|(?:feat|dim)\w* ?=)[(\[= ]*(?:-?1, )?(\d+)"
)
_PICKS_A_CLASS = r"where\(\w+ *== *[\w.]+, *1, *-1"  # class 0 may be the positive one
_COLUMN = rf"{Role.LABELS.value}|class|outcome"


def layouts_for(trainer: Trainer) -> list[Layout]:
    """Return the forms that are worth a try, the likeliest first."""
    named = [int(n) for function in trainer.reach for n in re.findall(_WIDTH, function.text)]
    sizes = [*dict.fromkeys(int(n) for n in (*named, *trainer.numbers) if n in range(3, 1000))][:3]
    widths = dict.fromkeys(sizes + [size - 1 for size in sizes[:1] if size > 3])
    padded = [Layout(_PADDED.format(width), width=width) for width in widths]
    wider = ([] if trainer.has_bias or trainer.adds_ones else WITH_ONES) + padded
    has_frames = bool(trainer.words & _PANDAS)
    texts = [text for function in trainer.reach for text in function.texts]
    given = [p.text for p in trainer.parameters if p.name == trainer.name_of(Role.LABELS)]
    column = next(filter(None, given + [t for t in texts if is_named(t, _COLUMN)]), "label")
    table = f"{{X}}.assign(**{{{column!r}: y}})"
    whole = Layout(labels=repr(column), holder="pd.DataFrame({0})", table=table)
    if not trainer.name_of(Role.LABELS):
        frames = [Layout(table=f"pd.DataFrame({table})") for table in _TABLES[:2] if has_frames]
        frames += [whole] * has_frames
        wide = [one._replace(table=table) for one in wider for table in _TABLES[:2]]
        return [Layout(table=table) for table in _TABLES] + frames + wide
    held = [
        inner._replace(holder=holder, labels=text)
        for inner, (words, holder, labels) in product([ROWS, *wider], _HOLDERS)
        for text in (labels if trainer.words & words else ())
    ]
    held += [whole] * has_frames
    held += [Layout(labels="(y < 0).astype(int)")] * bool(trainer.lines_with(_PICKS_A_CLASS))
    # With a NumPy matrix where it expects an array, CVXOPT can damage its process's memory.
    plain = _LAYOUTS if trainer.words & QP else [*_LAYOUTS, _MATRICES]
    found = plain + wider[:2] + held + wider[2:]
    found += [layout._replace(labels="y[:, None]") for layout in wider]
    if not (trainer.has_bias or trainer.words & {"ones", "insert"}):
        # Code that treats its last or first weight apart expects a column of ones there.
        for layout, part in zip(WITH_ONES, (":?-1", "1:"), strict=True):
            found[:0] = [layout] * bool(trainer.lines_with(rf"\b([wW]|weights?)\w*\[{part}[],]"))
    if trainer.is_script:  # the lines that prepare its own data may not suit ours
        found = found[:5] + [layout._replace(is_fixed=True) for layout in found]
    return [ROWS] if trainer.is_adapter else found
