import numpy as np
import pytest

import bitscale as bs
import made_up

ROWS, COLUMNS = np.arange(12) // 4, np.arange(12) % 4


def sorts(piles, **options):
    return bs.load(np.array(piles), "sorts", rows="sorters", **options)


def test_of_three_conditions_the_odd_one_is_named():
    rng = np.random.default_rng(0)
    panels = [made_up.piles(rng, model, 10, 0.3).T for model in (ROWS, ROWS, COLUMNS)]
    found = bs.compare_conditions(
        sorts(np.vstack(panels)), {at: "abc"[at // 10] for at in range(30)}
    )
    assert found.sizes == dict.fromkeys("abc", 10) and found.p_value == 0.001
    assert [each.p_value < 0.01 for each in found.contrasts.values()] == [False, True, True]
    assert found.correlation == pytest.approx(
        np.mean([c.correlation for c in found.contrasts.values()])
    )
    assert "a and c" in repr(found)


def test_the_same_people_are_their_own_controls():
    """People differ widely, and each gathers four items. Only pairing can see that."""
    rng = np.random.default_rng(0)
    before = rng.integers(0, 3, (14, 12))
    after = np.where(np.arange(12) < 4, before[:, :1], before)
    names, order = np.array(list("abcdefghijkl")), rng.permutation(12)
    sets = {
        "before": sorts(before, items=list(names)),
        "after": sorts(after[:, order], items=list(names[order])),
    }
    paired = bs.compare_conditions(sets, paired=True)
    assert paired.p_value < 0.01 < 0.2 < bs.compare_conditions(sets, paired=False).p_value
    conditions, people = {at: at // 14 for at in range(28)}, {at: at % 14 for at in range(28)}
    pooled = bs.compare_conditions(sorts([*before, *after]), conditions, paired=people)
    assert (
        pooled.paired
        and pooled.p_value < 0.01
        and pooled.correlation == pytest.approx(paired.correlation)
    )
    with pytest.raises(bs.BitscaleError, match="paired=True"):
        bs.compare_conditions(sets)
    with pytest.raises(bs.BitscaleError, match="differ in the items"):
        bs.compare_conditions({"a": sets["before"], "b": sorts(before)}, paired=True)


@pytest.mark.parametrize("paired", [False, True])
def test_equal_conditions_pass_at_the_stated_rate(paired):
    rng, found = np.random.default_rng(1), []
    for seed in range(40):
        sets = {name: bs.load(made_up.piles(rng, ROWS, 6, 0.4), "sorts") for name in "abc"}
        test = bs.compare_conditions(sets, permutations=39, seed=seed, paired=paired)
        found.append([test.p_value, min(each.p_value for each in test.contrasts.values())])
    assert (np.mean(np.array(found) <= 0.1, axis=0) <= 0.25).all() and 0.35 < np.mean(found) < 0.7
