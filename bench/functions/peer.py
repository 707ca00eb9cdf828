"""peer.py cupy|numpy ROWS COLUMNS EXPRESSION... prints the time of each expression, a line each."""

import importlib
import statistics
import sys
import tempfile
import time

import numpy as np

REPEATS = 5
ROUND_SECONDS = 0.005

xp = importlib.import_module(sys.argv[1])
sync = xp.cuda.runtime.deviceSynchronize if xp is not np else lambda: None
rows, columns = int(sys.argv[2]), int(sys.argv[3])

n = rows * columns
random = xp.random.default_rng()
a, b, c = (random.random(n, "float32") * 8 + 1 for _ in range(3))
k, half = (a * 1111).astype("int32"), a.astype("float16")
m = random.random((rows, columns), "float32")
column, panel = random.random(columns, "float32"), random.random((columns, 37), "float32")
numbers, lists, integers, raw = a.tolist(), m.tolist(), k.tolist(), a.tobytes()


def time_calls(call):
    count, times = 1, []
    call()
    while len(times) < REPEATS:
        sync()
        start = time.perf_counter()
        for _ in range(count):
            call()
        sync()
        seconds = time.perf_counter() - start
        if seconds < ROUND_SECONDS:
            count, times = count * 3, []
        else:
            times.append(seconds / count)
    return statistics.median(times)


with tempfile.TemporaryDirectory() as folder:
    npy = folder + "/a.npy"
    xp.save(npy, a)
    for expression in sys.argv[4:]:
        print(time_calls(eval(f"lambda: ({expression})")))
