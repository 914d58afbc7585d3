import io
import struct

import cvxopt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from svmgrade.checks import Failure, boolean, matrix, parts, scalar, vector
from svmgrade.worker import wire
from svmgrade.worker.child.to_data import to_data
from svmgrade.worker.protocol import parse_from_worker

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

atoms = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=5)
atoms |= st.binary(max_size=3)
dtypes = st.sampled_from(["<f8", "<i8", "|b1", "<U1", "|O", "<c16", "V8", "<U99999"]) | atoms
sizes = st.integers(-1, 3) | st.sampled_from([2**24, 2**62, 2**63])
arrays = st.tuples(dtypes, st.lists(sizes, max_size=3), sizes).map(lambda a: array_entry(*a))
handles = st.lists(atoms, max_size=3).map(lambda h: msgpack.Ext(2, msgpack.encode(h)))
values = st.recursive(
    atoms | arrays | handles,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
fields = st.sampled_from(["value", "value", "error", "trace", "endless", "cpu", "printed", "x"])


def array_entry(*parts):
    return msgpack.Ext(1, msgpack.encode(parts))


def there_and_back(value):
    data = to_data(value, lambda kept: wire.Handle(0, type(kept).__name__))
    return wire.decode(*wire.encode(data))


@seeded
@given(st.binary(max_size=80) | st.binary(max_size=40).map(lambda b: struct.pack("<QQ", 9, 2) + b))
def test_any_bytes_are_a_reply_or_a_wire_error(data):
    with pytest.raises((wire.WireError, EOFError)):
        parse_from_worker(*wire.read(io.BytesIO(data)))


@seeded
@given(st.dictionaries(fields, values, max_size=2), st.binary(max_size=64))
def test_any_reply_is_refused_or_read_or_fails_the_check(message, body):
    try:
        value = parse_from_worker(msgpack.encode({"type": "Reply", **message}), body).value
    except wire.WireError:
        return
    readers = [scalar, boolean, lambda v: vector(v, 2), lambda v: matrix(v, (2, None))]
    for read in [*readers, lambda v: scalar(parts(v, "a", "b")[0])]:
        try:
            numbers = read(value)
        except Failure:
            continue
        assert np.isfinite(numbers).all()


@pytest.mark.parametrize(
    "header",
    [
        b"\x91" * 100_000,
        b"\xdd\xff\xff\xff\xff",
        msgpack.encode(array_entry("<f8", [10**6, 10**6], 0)),
        msgpack.encode(array_entry("<f8", [10**9, 0], 0)),
        msgpack.encode([array_entry("|u1", [8], start) for start in range(3)]),
        msgpack.encode(array_entry("<U1", [1], 0)),
    ],
    ids=["deep", "long", "huge", "huge and empty", "overlapping", "no code point"],
)
def test_a_small_reply_cannot_make_the_judge_allocate_much(header):
    with pytest.raises(wire.WireError):
        wire.decode(header, b"\xff" * 16)


def test_what_messagepack_cannot_hold_still_crosses():
    assert there_and_back(["a\udc80", 10**30, -(10**400), 7]) == ["a?", 1e30, -np.inf, 7]


def test_a_length_past_the_limit_is_refused_before_reading():
    with pytest.raises(wire.WireError):
        wire.read(io.BytesIO(struct.pack("<QQ", 2, wire.MAX_REPLY_ARRAYS + 1)))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        iter,
        cvxopt.matrix,
        np.matrix,
        lambda v: np.array(v)[:, None],
        lambda v: np.array(v, dtype=object),
        lambda v: np.array(v, dtype=np.float32),
        lambda v: np.array(v, dtype=complex),
        lambda v: [np.array([v[0]]), *v[1:]],
        lambda v: cvxopt.sparse(cvxopt.matrix(v)),
    ],
)
@pytest.mark.parametrize("length", [3, 20])
def test_a_vector_is_judged_by_its_numbers(make, length):
    numbers = [k / 2 for k in range(length)]
    assert vector(there_and_back(make(numbers)), length).tolist() == numbers


@pytest.mark.parametrize("value", [2, np.int32(2), np.array([[2.0]]), [2.0], cvxopt.matrix(2.0)])
def test_a_scalar_is_judged_by_its_number(value):
    assert scalar(there_and_back(value)) == 2


@pytest.mark.parametrize(
    ("value", "seen"),
    [
        (np.ones((3, 2)), r"should have shape \(2, 3\), but it has shape \(3, 2\)"),
        (np.ones(6), "should have shape"),
        (None, "is None"),
        ({"K": 1}, "of type dict"),
        ("K", "of type str"),
        (np.full((2, 3), np.nan), "holds nan"),
        (np.full((2, 3), 1j), "real numbers"),
    ],
)
def test_what_is_not_the_matrix_asked_for_is_named(value, seen):
    with pytest.raises(Failure, match=seen):
        matrix(there_and_back(value), (2, 3))
