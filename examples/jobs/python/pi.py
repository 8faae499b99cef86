"""Estimate pi from random points: pi.py SEED POINTS. TERM saves the state, and the next start goes on."""

import pickle
import random
import signal
import sys
from pathlib import Path

BATCH = 100_000
seed, points = map(int, sys.argv[1:])
saved = Path("state.pickle")
stop = []
signal.signal(signal.SIGTERM, lambda *_: stop.append(True))

rng, thrown, inside = pickle.loads(saved.read_bytes()) if saved.exists() else (random.Random(seed), 0, 0)
print("starting at", thrown, flush=True)
while thrown < points and not stop:
    inside += sum(rng.random() ** 2 + rng.random() ** 2 < 1 for _ in range(BATCH))
    thrown += BATCH

if stop:
    saved.write_bytes(pickle.dumps((rng, thrown, inside)))
else:
    Path("estimate").write_text(f"{4 * inside / thrown}\n")
