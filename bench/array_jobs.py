"""The array jobs, for any library that supplies these few operations."""

import dataclasses
from typing import Callable

import numpy as np

import harness

CASES = {
    "float32": ("float32", (16384, 16384)),
    "float32_odd": ("float32", (16381, 16411)),
    "float16": ("float16", (16384, 16384)),
    "float64": ("float64", (16384, 16384)),
    "int32": ("int32", (16384, 16384)),
}


@dataclasses.dataclass
class Library:
    sync: Callable
    full: Callable
    fused: Callable
    dot: Callable
    allclose: Callable
    transpose: Callable
    random: Callable
    upload: Callable
    download: Callable
    to_host: Callable
    from_list: Callable

    def time(self, job, count, call, repeats=3):
        return harness.time_calls(job, count, call, self.sync, repeats)

    def small(self):
        x, y = self.full((256,), 1, "float32"), self.full((256,), 3, "float32")
        for job in ("small_operators", "small_map"):
            assert float(self.time(job, 5000, lambda: 2 * x + y * y)[0]) == 11
        assert self.time("small_sum", 3000, lambda: x.sum().item()) == 256

    def transfer(self):
        host = np.ones(1 << 27, np.float32)
        array = self.full(host.shape, 0, "float32")
        self.time("upload", 1, lambda: self.upload(array, host))
        self.time("download", 1, lambda: self.download(array, host))
        assert self.time("download_new", 1, lambda: self.to_host(array))[-1] == 1

        numbers = [i + 0.5 for i in range(10**6)]
        array = self.time("from_list", 1, lambda: self.from_list(numbers))
        assert self.time("to_list", 1, array.tolist) == numbers

        reads, writes = iter(range(10**6)), iter(range(10**6))
        self.time("read_element", 3000, lambda: array[next(reads)].item())
        self.time("write_element", 3000, lambda: array.__setitem__(next(writes), 2.5))
        assert float(array[5000]) == 2.5

    def bandwidth(self):
        for case, (dtype, shape) in CASES.items():
            x, y, same = (self.full(shape, value, dtype) for value in (1, 3, 1))
            jobs = {
                "map": (lambda: self.fused(x, y), 11),
                "add": (lambda: x + y, 4),
                "sum": (lambda: x.sum().item(), None),
                "dot": (lambda: self.dot(x, y).item(), None),
                "allclose": (lambda: bool(self.allclose(x, same)), None),
                "transpose": (lambda: self.transpose(y), 3),
                "sum_columns": (lambda: x.sum(0), None),
                "sum_rows": (lambda: x.sum(1), None),
                "random": (lambda: self.random(shape, dtype), None),
            }
            for job, (call, corner) in jobs.items():
                result = self.time(f"{job}_{case}", 3, call)
                assert corner is None or float(result[-1, -1]) == corner, job

    def groups(self):
        return {"small": self.small, "transfer": self.transfer, "bandwidth": self.bandwidth}
