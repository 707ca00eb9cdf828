"""The benchmark's jobs in CuPy: with_cupy.py GROUP..."""

import cupy as cp
import numpy as np

import harness
from harness import BLOCK

sync = cp.cuda.Device().synchronize


def ones_and_zeros(length):
    return cp.asarray(np.ones(length, np.float32)), cp.zeros(length, cp.float32)


def first():
    x, y = ones_and_zeros(BLOCK)
    saxpy = cp.RawKernel(harness.source("kernels"), "saxpy")
    saxpy((1,), (BLOCK,), (np.int32(BLOCK), np.float32(2), x, y))
    assert y.get()[0] == 2


def launch():
    saxpy = cp.RawKernel(harness.source("kernels"), "saxpy")
    scales = [np.float32(a) for a in range(7)]

    def make_loop(length, count, grids, x, y):
        n = np.int32(length)

        def loop():
            for i in range(count):
                saxpy((length // BLOCK + i % grids,), (BLOCK,), (n, scales[i % 7], x, y))

        return loop

    harness.time_launches(make_loop, ones_and_zeros, sync)


def allocate():
    harness.time_calls("allocate", 20000, lambda: cp.empty(2 << 20, cp.float32), sync)


def compile_edits():
    x, y = ones_and_zeros(BLOCK)

    def compile_and_launch(text):
        cp.RawKernel(text, "edited")((1,), (BLOCK,), (np.int32(BLOCK), np.float32(2), x, y))

    harness.time_edits(compile_and_launch, y, sync)


harness.main({"first": first, "launch": launch, "allocate": allocate, "compile": compile_edits})
