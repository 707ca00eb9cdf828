"""Sorting, running sums, selection and histograms, for CuPy and PyTorch."""

import harness


def group(library, sort, argsort, histogram):
    """Gives the function that runs the jobs. `histogram` takes an array, bins, min and max."""

    def measure(size):
        x = library.random((size,), "float32")
        mask = x > 0.5

        def time(job, call):
            return library.time(f"{job}_{size}", 3 if size > 1 << 20 else 200, call)

        assert time("sort", lambda: sort(x))[-1] == x.max()
        assert x[time("argsort", lambda: argsort(x))[-1]] == x.max()
        assert abs(time("cumsum", lambda: x.cumsum(0))[-1] / x.sum() - 1) < 1e-3
        assert len(time("select", lambda: x[mask])) == mask.sum()
        assert len(time("filter", lambda: x[x > 0.5])) == mask.sum()
        assert abs(time("histogram", lambda: histogram(x, 256, 0, 1)).sum() / size - 1) < 1e-3

    def run():
        for size in (1000, 1 << 20, 1 << 28):
            measure(size)

    return run
