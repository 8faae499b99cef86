"""Find the number below a limit whose Collatz sequence is longest, movably.

drover submit --checkpoint live --input collatz.py --input movable.py -- python3 collatz.py 3000000
"""

import sys

from movable import Worker

TRIED, BEST, BEST_STEPS = range(3)


def steps(n):
    count = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        count += 1
    return count


limit = int(sys.argv[1])
worker = Worker(3 * 8)
search = memoryview(worker.state).cast("Q")
if worker.resumed:
    print("resumed after", search[TRIED], flush=True)
while search[TRIED] + 1 < limit:
    search[TRIED] += 1
    if (n := steps(search[TRIED])) > search[BEST_STEPS]:
        search[BEST], search[BEST_STEPS] = search[TRIED], n
    worker.safepoint()
print(search[BEST], "takes", search[BEST_STEPS], "steps")
