"""Whatever a file holds, the answer is data or a BitscaleError."""

import contextlib
import io
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bitscale as bs
from bitscale.sources import read_labels, summarize
from bitscale.sources.reading import LAYOUTS

KINDS = ["similarity", "dissimilarity", "confusion", "sorts", "triplets", "distance", "points"]
SEEDS = [path.read_bytes() for path in sorted(Path(__file__).with_name("inputs").glob("*.[ct]*"))]
SEEDS += [
    path.read_bytes() for path in sorted(Path(__file__).with_name("layouts").glob("*.[cpmt]*"))
]
SEEDS += [
    b"4\nant\nbee 1\ncod 2 3\neel 4 5\n 6\n",
    b"1\n2 3\n4 5 6\n",
    b"1\n2\n3\n",
    b"anchor,closer,farther,subject\na,b,c,1\nb,c,d,2\n",
    b"a,b,c,odd\nx,y,z,1\nw,x,y,3\n",
    b"stimulus,response\na,a\na,b\nb,b\nc,c\n",
    b"item,group\n0,1\n1,1\n2,2\n",
]
PIECES = [*b', ; " NA inf -inf -1 0 1e308 1e-320 x % . 99999999999999999999 item sorter'.split()]
PIECES += [b"\n", b"\r", b"\t", b" ", b"", b"\0", b"\xff", b"\n\n", "²".encode(), b"True"]
OPTIONS = [{}] * 6 + [{"missing": 0}, {"delimiter": " "}, {"decimal": ","}, {"items": ["a", "b"]}]
OPTIONS += [{"symmetric": False}, {"convention": "odd-first"}, {"rows": "sorters"}]
OPTIONS += [{"metric": name} for name in ("cosine", "tversky", "mahalanobis", "jaccard")]
OPTIONS += [{"standardize": True}, {"columns": {"first": 0, "second": 1}}]
OPTIONS += [{"columns": {"item": 1, "pile": 0}}, {"columns": {"ignore": [0, 1]}}]
OPTIONS += [{"layout": name} for name in LAYOUTS] + [{"metric": "gower"}, {"header": False}]


def damaged(content, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 5, 12])):
        at, length = rng.randrange(len(content) + 1), rng.choice([0, 0, 1, 1, 3, 25, 500])
        start = rng.randrange(len(content) + 1)
        piece = rng.choice(PIECES) if rng.random() < 0.8 else content[start : start + 30]
        content = content[:at] + piece + content[at + length :]
    return content


def scrambled(rng):
    cells = rng.sample([b"", b"", b"0", b"1", b"2", b"a", b"b", b"c", *PIECES], 5)
    width = rng.randint(1, 5)
    rows = [rng.choices(cells, k=width - (rng.random() < 0.2)) for _ in range(rng.randint(1, 6))]
    return b"\n".join(b",".join(row) for row in rows)


def exercise(raw, kind, options):
    """Whether `raw` loads. If it does, all that the default policy asks of it must work."""
    try:
        data = bs.load(raw, kind, **options)
    except bs.BitscaleError:
        return False
    json.dumps(summarize(data).to_dict(), allow_nan=False)
    part = data.take(data.order)
    assert part.raw_bits == data.raw_bits
    assert part.null(np.random.default_rng(0)).message.n_items == data.n_items
    part.copies(), part.stated(), part.name_groups(np.arange(data.n_items) // 2)
    return True


@pytest.mark.parametrize("rounds", [4000, pytest.param(60_000, marks=pytest.mark.slow)])
def test_damaged_text(rounds):
    rng, loaded, three = random.Random(rounds), 0, bs.load([1, 2, 3], "similarity")
    for _ in range(rounds):
        content = damaged(rng.choice(SEEDS), rng) if rng.random() < 0.6 else scrambled(rng)
        loaded += exercise(io.BytesIO(content), rng.choice(KINDS), rng.choice(OPTIONS))
        with contextlib.suppress(bs.BitscaleError):
            assert all(len(x) == 3 for x in read_labels(io.BytesIO(content), three).values())
    assert loaded > rounds / 20


def test_damaged_binary_files(tmp_path):
    square = 1 - np.eye(4)
    pd.DataFrame(square).to_excel(tmp_path / "a.xlsx")
    np.save(tmp_path / "a.npy", square)
    np.savez_compressed(tmp_path / "a.npz", square)
    rng = random.Random(0)
    for path in sorted(tmp_path.iterdir()):
        content, loaded = path.read_bytes(), 0
        for _ in range(200):
            at = rng.randrange(len(content))
            flipped = content[:at] + rng.randbytes(1) + content[at + 1 :]
            path.write_bytes(rng.choice([flipped, damaged(content, rng)]))
            loaded += exercise(path, "dissimilarity", {})
        assert 0 < loaded < 200


@pytest.mark.parametrize("rounds", [1500, pytest.param(30_000, marks=pytest.mark.slow)])
def test_odd_arrays_and_frames(rounds):
    rng, loaded = np.random.default_rng(rounds), 0
    values = [0, 1, 2, 3, -1, 0.5, np.nan, np.inf, -np.inf, 1e308, 1e-320]
    for _ in range(rounds):
        shape = (
            [rng.integers(5)] * 2 if rng.random() < 0.5 else rng.integers(5, size=rng.integers(4))
        )
        raw = np.asarray(rng.choice(rng.choice(values, 3), shape))
        if raw.ndim == 2 and rng.random() < 0.4:
            raw = pd.DataFrame(raw, [*"abcd"][: len(raw)], [*"abcd"][: raw.shape[1]])
        raw = [raw, raw] if rng.random() < 0.1 else raw
        loaded += exercise(raw, str(rng.choice(KINDS)), OPTIONS[rng.integers(len(OPTIONS))])
    assert loaded > rounds / 20
