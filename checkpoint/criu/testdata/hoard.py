# Counts like count.py, with state of each kind that criu stores as pages or as
# raw bytes. It exits with status 7 only if all of that is intact.
import hashlib
import mmap
import os
import sys
import tempfile
import time

PAGE, PAGES = 4096, 4096
stop, out = os.path.abspath("stop"), open("count", "w", buffering=1)
noise = hashlib.shake_128().digest(PAGE * PAGES)


def step(memory, i):
    at = i * 997 % PAGES * PAGE
    memory[at : at + 8] = i.to_bytes(8, "little")


private, shared = bytearray(noise), mmap.mmap(-1, len(noise))
shared.write(noise)
deleted = tempfile.TemporaryFile(dir=".", buffering=0)
deleted.write(noise)
unread, pipe = os.pipe()
os.write(pipe, noise[:60000])
if os.fork() == 0:  # shares its parent's pages until they are written
    time.sleep(1000)
    os._exit(0)

steps = 0
while not os.path.exists(stop):
    step(private, steps)
    step(shared, steps)
    print(steps, file=out)
    print(steps, flush=True)
    steps += 1
    time.sleep(0.002)

want = bytearray(noise)
for i in range(steps):
    step(want, i)
deleted.seek(0)
intact = private == want == shared[:] and deleted.read() == noise and os.read(unread, 60000) == noise[:60000]
sys.exit(7 if intact else 1)
