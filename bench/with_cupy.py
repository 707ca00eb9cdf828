"""The benchmark's jobs in CuPy: with_cupy.py GROUP..."""

import sys

import cupy as cp
import numpy as np

import algorithm_jobs
import array_jobs
import fused_jobs
import harness
import spectral_jobs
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


def random(shape, dtype):
    if dtype == "int32":
        return generator.integers(0, 1 << 31, shape, cp.int32)
    return generator.random(shape, cp.float64 if dtype == "float64" else cp.float32).astype(dtype, copy=False)


generator = cp.random.default_rng() if {"bandwidth", "algorithms"} & set(sys.argv) else None
library = array_jobs.Library(
    sync=sync,
    full=lambda shape, value, dtype: cp.full(shape, value, dtype),
    fused=cp.ElementwiseKernel("T x, T y", "T z", "z = 2 * x + y * y"),
    dot=lambda x, y: cp.dot(x.ravel(), y.ravel()),
    allclose=cp.allclose,
    transpose=lambda x: cp.ascontiguousarray(x.T),
    random=random,
    upload=lambda to, source: to.set(source),
    download=lambda source, to: source.get(out=to),
    to_host=lambda x: x.get(),
    from_list=lambda numbers: cp.array(numbers, cp.float32),
)

algorithms = algorithm_jobs.group(
    library, cp.sort, cp.argsort, lambda x, bins, *bounds: cp.histogram(x, bins, bounds)[0]
)
spectral = spectral_jobs.group(library, cp, cp.transpose)
fused = fused_jobs.groups(library, cp, cp.transpose, cp.ascontiguousarray)

harness.main({"first": first, "launch": launch, "allocate": allocate, "compile": compile_edits, "algorithms": algorithms, "spectral": spectral, **fused, **library.groups()})
