"""How soon a long call answers Ctrl-C, and how soon a job that cannot fit is refused."""

from __future__ import annotations

import signal
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.harness import Row

LONG_CALLS = {
    "ranking": ("x = rng.random(6000 * 5999 // 2)", "bs.load(x, kind='similarity')"),
    "scoring": (
        "d = noise(1500); z = rng.integers(0, 9, (60_000, 1500), np.uint8)",
        "bs.score(d, z)",
    ),
    "exact": ("d = noise(80)", "bs.cluster(d, 'simplicity', 'exact')"),
    "exact on one thread": ("d = noise(80)", "bs.cluster(d, 'simplicity', 'exact', threads=1)"),
    "local": ("d = noise(400)", "bs.cluster(d, 'rank', {'name': 'local', 'kicks': 10**8})"),
    "points": (
        "d = bs.load(rng.normal(size=(300_000, 20)), kind='points')",
        "bs.cluster(d); d = d.updated()",
    ),
    "a tree": ("d = noise(9000)", "bs.cluster(d, 'simplicity', 'average')"),
    "triplets": (
        "r = rng.integers(0, 600, (2_000_000, 3)) * 3 + [0, 1, 2]",
        "bs.cluster(bs.load(r, kind='triplets'))",
    ),
    "stability": ("d = noise(200)", "bs.stability(d, 100_000)"),
    "sampling": ("p = bs.priors.EntropyProcess()", "p.sample(200_000_000)"),
    "gibbs": ("x = rng.integers(0, 2, (50_000, 16))", "bs.RationalModel(inference='gibbs').fit(x)"),
}


def interruption_delay(name: str, after: float = 0.4) -> float:
    """Seconds from Ctrl-C to the KeyboardInterrupt, in a call that would go on for ever."""
    setup, call = LONG_CALLS[name]
    script = f"""
import time, numpy as np, bitscale as bs
rng = np.random.default_rng(0)
noise = lambda n: bs.load(rng.random(n * (n - 1) // 2), kind="similarity")
{setup}
try:
    print(flush=True)
    while True:
        {call}
except KeyboardInterrupt:
    print(time.time())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        time.sleep(after)
        sent = time.time()
        process.send_signal(signal.SIGINT)
        try:
            return float(process.communicate(timeout=30)[0]) - sent
        finally:
            process.kill()


TOO_LARGE = {
    "pairs past the limit": "bs.load(np.broadcast_to(1.0, (70_000, 70_000)), kind='similarity')",
    "pairs past the memory": "bs.load(np.broadcast_to(1.0, (40_000, 40_000)), kind='similarity')",
    "distances": "bs.load(np.broadcast_to(1.0, (40_000, 40_000)), kind='distance')",
    "sorts": "bs.cluster(bs.load(np.arange(120_000).reshape(-1, 2) % 7, kind='sorts'))",
    "pairs of points": "bs.cluster(points(50_000), 'simplicity')",
    "a tree of points": "bs.cluster(points(30_000), 'rank', 'ward')",
    "scores": "bs.score(bs.load('ekman'), np.broadcast_to(0, (10**9, 14)))",
    "draws": "bs.priors.CRP().sample(10**6, draws=10**6)",
}


def refusal(name: str) -> tuple[float, str]:
    """What a process with 3 GB of address space says to a job, and how many seconds it takes."""
    script = f"""
import resource, time, numpy as np, bitscale as bs
resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))
points = lambda n: bs.load(np.random.rand(n, 2), kind='points')
started = time.perf_counter()
try:
    {TOO_LARGE[name]}
except bs.BitscaleError as error:
    print(time.perf_counter() - started, error)
"""
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert said.stdout, said.stderr
    seconds, message = said.stdout.split(maxsplit=1)
    return float(seconds), message


def run(quick: bool) -> Iterator[Row]:
    moments = (0.4,) if quick else (0.1, 0.4, 1.5)
    for name in LONG_CALLS:
        delay = max(interruption_delay(name, after) for after in moments)
        yield Row(f"Ctrl-C in {name}", delay, 1, "s", at_most=True)
    for name in TOO_LARGE:
        yield Row(f"refusing {name}", refusal(name)[0], 1, "s", at_most=True)
