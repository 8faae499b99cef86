# Counts into its output and a file, until the file that it is given exists.
import os
import sys
import time

with open("lines", "w") as lines:
    n = 0
    while not os.path.exists(sys.argv[1]):
        n += 1
        print(n, "on", os.environ["DROVER_NODE"], file=lines)
        print(n, "on", os.environ["DROVER_NODE"], flush=True)
        time.sleep(0.02)
