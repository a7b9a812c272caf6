from collections import Counter
from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from breeze.common.roles import Role
from breeze.gateway.replicas.routing import MUCH_BUSIER, Fit, Need, choose


@dataclass(eq=False)
class Replica:
    address: str
    load: int = 0
    fits: dict = field(default_factory=lambda: {Role.DEFAULT: Fit.LOADED})
    served: dict = field(default_factory=dict)


def fleet(count):
    return [Replica(f"10.0.0.{number}:50051") for number in range(count)]


def homes(replicas):
    return [choose(Need(f"chat {number}", Role.DEFAULT), replicas) for number in range(2000)]


FLEETS = st.lists(st.tuples(st.integers(0, 8), st.sampled_from(Fit)), min_size=1, max_size=6).map(
    lambda states: [
        Replica(f"10.0.0.{number}:50051", load, {Role.DEFAULT: fit})
        for number, (load, fit) in enumerate(states)
    ]
)
ROUTES = st.builds(Need, st.text(), st.just(Role.DEFAULT), st.booleans())


def test_conversations_spread_evenly():
    shares = Counter(homes(fleet(4)))
    assert len(shares) == 4
    assert all(425 < share < 575 for share in shares.values())


def test_a_new_replica_takes_its_share_and_moves_nothing_else():
    replicas = fleet(3)
    pairs = zip(homes(replicas[:2]), homes(replicas), strict=True)
    moved = [after for before, after in pairs if after is not before]
    assert set(moved) == {replicas[2]}
    assert 570 < len(moved) < 770


def test_a_conversation_leaves_home_only_when_that_is_much_busier():
    replicas, route = fleet(2), Need("chat", Role.DEFAULT)
    home = choose(route, replicas)
    home.served["chat"] = 1.0
    home.load = 1
    assert choose(route, replicas) is home
    home.load = MUCH_BUSIER
    assert choose(route, replicas) is not home


def test_new_conversations_each_get_a_prompt_cache_of_their_own():
    replicas = fleet(4)
    for moment in range(4):
        choose(Need(f"chat {moment}", Role.DEFAULT), replicas).served[f"chat {moment}"] = moment
    assert [len(replica.served) for replica in replicas] == [1, 1, 1, 1]


def test_a_conversation_that_moved_stays_where_it_was_served_last():
    replicas = fleet(3)
    replicas[0].served["chat"], replicas[2].served["chat"] = 1.0, 2.0
    assert choose(Need("chat", Role.DEFAULT), replicas) is replicas[2]


def test_with_no_replica_there_is_no_choice():
    assert choose(Need("chat", Role.DEFAULT), []) is None


@given(ROUTES, FLEETS, st.randoms())
def test_the_choice_does_not_depend_on_the_order_of_the_targets(route, replicas, random):
    assert choose(route, random.sample(replicas, len(replicas))) is choose(route, replicas)


@given(ROUTES, FLEETS)
def test_the_choice_has_the_best_model_on_offer_and_is_never_much_busier(route, replicas):
    def fit(replica):
        return min(replica.fits[Role.DEFAULT], Fit.INSTALLED)

    chosen = choose(route, replicas)
    assert fit(chosen) == max(map(fit, replicas))
    assert all(
        chosen.load - each.load < MUCH_BUSIER for each in replicas if fit(each) == fit(chosen)
    )
