import pickle

import numpy as np
import pytest

import bitscale as bs

EXAMPLES = {
    "distance": np.arange(1.0, 11),
    "points": np.arange(10.0).reshape(5, 2),
    "sorts": np.arange(15).reshape(5, 3) % 4,
    "triplets": [[0, 1, 2], [2, 3, 4]],
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_data_cannot_be_changed(kind):
    loaded = bs.load(EXAMPLES[kind], kind)
    for data in loaded, loaded.take(np.arange(4)), pickle.loads(pickle.dumps(loaded)):
        for name in ("order", "message", "name", "items"):
            with pytest.raises(AttributeError, match="updated"):
                setattr(data, name, None)
    arrays = (getattr(loaded, name, None) for name in ("order", "points", "distances", "piles"))
    assert not any(array.flags.writeable for array in arrays if array is not None)
    assert (loaded.updated(name="other").name, loaded.name) == ("other", "")


def test_a_source_may_change_what_it_loads_until_it_returns():
    class Wrapping:
        def load(self, raw):
            data = bs.load(raw, "distance")
            data.kind = "mine"
            return data

    data = bs.load(EXAMPLES["distance"], Wrapping())
    assert data.kind == "mine"
    with pytest.raises(AttributeError):
        data.kind = "yours"
