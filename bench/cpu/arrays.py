"""Times NumPy for arrays.lua, which passes a file of inputs and then pairs of a dtype and an expression.

Prints each expression's best seconds, and the sum of its result's magnitudes.
"""

import pathlib
import sys
import time

import numpy as np

sys.path.append(str(pathlib.Path(__file__).parent.parent))
from fused_jobs import programs

RUNS, ENOUGH_SECONDS = 15, 0.1

names = dict(np.load(sys.argv[1]), np=np, programs=programs(np))
np.seterr(all="ignore")
for dtype, expression in zip(sys.argv[2::2], sys.argv[3::2]):
    code, times = compile(expression, "job", "eval"), []
    names["R"] = dtype
    while len(times) < RUNS and (len(times) < 2 or sum(times) < ENOUGH_SECONDS):
        result = None
        start = time.process_time()
        result = eval(code, names)
        times.append(time.process_time() - start)
    print(min(times), np.abs(np.asarray(result, np.complex128)).sum())
