"""The benchmark's launches in cuda.core, with everything prebuilt: with_cuda_core.py GROUP..."""

import cupy as cp
import numpy as np
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

import harness
from harness import BLOCK


def launches():
    device = Device()
    device.set_current()
    stream = device.create_stream()
    program = Program(harness.source("kernels"), "c++", ProgramOptions(arch=f"sm_{device.arch}"))
    saxpy = program.compile("cubin").get_kernel("saxpy")
    scales = [np.float32(a) for a in range(7)]

    def make_loop(length, count, grids, x, y):
        configs = [LaunchConfig(grid=length // BLOCK + i, block=BLOCK) for i in range(grids)]
        n, x_pointer, y_pointer = np.int32(length), x.data.ptr, y.data.ptr

        def loop():
            for i in range(count):
                launch(stream, configs[i % grids], saxpy, n, scales[i % 7], x_pointer, y_pointer)

        return loop

    def ones_and_zeros(length):
        return cp.ones(length, cp.float32), cp.zeros(length, cp.float32)

    harness.time_launches(make_loop, ones_and_zeros, device.sync)


harness.main({"launch": launches})
