"""What reads a room's frames and a caller's JSON."""

import contextlib
import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.base.definitions import Shape
from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.link import BrokenLinkError
from orchestrator.engine.calls.frames import Frame, take_frame
from orchestrator.engine.values import MisfitError, fitted, parse

NUMBERS = st.integers(0, 10**15 - 1)
FRAMES = st.builds(Frame, st.sampled_from(["get", "return", "mail"]), NUMBERS, NUMBERS, st.binary())
TEXTS = st.text(st.sampled_from('a"\\,[{é\n'))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**14), 10**14) | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=20,
)


@given(st.lists(FRAMES, max_size=4), st.integers(1, 40))
def test_frames_come_out_whole_however_they_are_cut(frames, size):
    sent = b"".join(
        b"%b %d %d %d\n%b" % (one.word.encode(), one.scope, one.ask, len(one.body), one.body)
        for one in frames
    )
    buffer, taken = bytearray(), []
    for start in range(0, len(sent), size):
        buffer += sent[start : start + size]
        taken += iter(partial(take_frame, buffer), None)
    assert (taken, buffer) == (frames, b"")


@given(st.binary(min_size=52).filter(lambda noise: not noise[:3].islower()))
def test_what_is_no_frame_is_refused_and_never_waited_for(noise):
    with pytest.raises(BrokenLinkError):
        take_frame(bytearray(noise))


def count(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count, inner))


@given(JSON, st.integers(1, 30))
def test_json_is_refused_for_its_values_and_never_for_what_its_texts_hold(value, most):
    try:
        parsed = parse(json.dumps(value).encode(), "It", values=most)
    except TentError as error:
        assert error.code is Code.TOO_LARGE  # noqa: PT017
        assert 2 * count(value) > most
    else:
        assert parsed == value
        assert count(value) <= most + 1


@given(
    st.sampled_from(["text", "number", "boolean", "time", "json"]),
    JSON | st.datetimes().map(lambda at: f"{at.isoformat()}-11:30"),
)
def test_a_value_that_fits_is_kept_in_a_form_that_fits_as_it_is(type, value):
    with contextlib.suppress(MisfitError):
        kept = fitted(Shape(type=type), value)
        try:
            again = fitted(Shape(type=type), kept)
        except MisfitError:
            again = None
        assert again == kept
