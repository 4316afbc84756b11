from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.boxes.lifecycle import Happened, State, after


@given(st.lists(st.sampled_from(Happened)))
def test_only_a_pause_leads_back_and_a_box_can_always_be_ended(events):
    states = list(accumulate(events, after, initial=State.STARTING))
    unpaused = [State.RUNNING if state is State.PAUSED else state for state in states]
    assert unpaused == sorted(unpaused, key=list(State).index)
    assert after(after(states[-1], Happened.ENDED), Happened.REMOVED) is State.GONE


def test_a_link_that_opens_late_does_not_revive_a_box():
    assert after(State.STARTING, Happened.LINKED) is State.RUNNING
    assert after(State.STOPPING, Happened.LINKED) is State.STOPPING
