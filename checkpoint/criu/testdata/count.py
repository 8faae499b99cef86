# See the comment on programs in criu_linux_test.go.
import itertools
import os
import sys
import time

stop = os.path.abspath("stop")
with open("count", "w") as out:
    for i in itertools.count():
        if os.path.exists(stop):
            sys.exit(7)
        print(i, file=out, flush=True)
        print(i, flush=True)
        time.sleep(0.002)
