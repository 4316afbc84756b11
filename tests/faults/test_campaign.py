import random
from itertools import chain

import pytest

from tests.faults.campaign import CONFIG, Campaign
from tests.faults.faults import FAULTS
from tests.faults.plan import EVERY_BLOW, RESTART, STATES, Blow, Plan, draw_plan
from tests.faults.rig import open_rig

SHORT = Plan(
    early=[[Blow(RESTART, "building"), Blow(RESTART, "creating"), Blow(RESTART, "fill bytes")]],
    late=[
        [
            Blow("kill box", "warm"),
            Blow("kill box", "running"),
            Blow("fill bytes", "building"),
            Blow("fill inodes", "creating"),
            Blow("fill bytes", "removing"),
        ],
        [
            Blow("fill inodes", "stopping"),
            Blow("kill Docker", "paused"),
            Blow("kill box", "starting"),
            Blow("fill bytes", "asleep"),
        ],
    ],
)


@pytest.mark.slow
@pytest.mark.needs_root
@pytest.mark.timeout(600)
def test_after_faults_under_load_all_is_whole_and_nothing_has_leaked(images):
    with open_rig(CONFIG) as rig:
        campaign = Campaign(rig, seed=1)
        try:
            campaign.run(SHORT)
        finally:
            print(rig.tentbox.output, campaign.report(), sep="\n")
    assert not campaign.diary.complaints
    assert {fault for fault, _ in campaign.hits} == set(FAULTS)
    assert {state for _, state in campaign.hits} >= set(STATES)


def test_a_long_plan_has_every_blow_and_ends_with_many_for_one_process():
    plan = draw_plan(200, random.Random(7))
    assert plan == draw_plan(200, random.Random(7)) != draw_plan(200, random.Random(8))
    early, late = (list(chain(*rounds)) for rounds in (plan.early, plan.late))
    assert len(early + late) == 200
    assert set(early) == set(EVERY_BLOW)
    assert set(late) == {blow for blow in EVERY_BLOW if blow.fault != RESTART}
