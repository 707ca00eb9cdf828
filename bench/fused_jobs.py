"""The array programs and the work on views, for CuPy, PyTorch and torch.compile."""

import array_jobs
import harness

LARGE, SMALL, SOLVER_SIDE = 16384, 16, 512


def neighbours(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def programs(module):
    def softmax(x, y):
        e = module.exp(x - module.amax(x, 1, keepdims=True))
        return e / e.sum(1, keepdims=True)

    # PyTorch divides by n - 1 unless it is told otherwise.
    population = {"correction": 0} if module.__name__ == "torch" else {}
    return {
        "axpy": lambda x, y: 2 * x + y * y,
        "gelu": lambda x, y: 0.5 * x * (1 + module.tanh(0.7978845608 * (x + 0.044715 * x**3))),
        "softmax": softmax,
        "standardise": lambda x, y: (x - x.mean(0, keepdims=True)) / x.std(0, keepdims=True, **population),
        "jacobi": lambda x, y: 0.25 * neighbours(x),
        "distance": lambda x, y: ((x - y) ** 2).sum(),
    }


def iterate(x, r, rr, p, spare):
    direction = p[1:-1, 1:-1]
    image = 4 * direction - neighbours(p)
    alpha = rr / (direction * image).sum()
    next_r = r - alpha * image
    next_rr = (next_r * next_r).sum()
    spare[1:-1, 1:-1] = next_r + next_rr / rr * direction
    return x + alpha * direction, next_r, next_rr, spare, p


def groups(library, module, permute, contiguous, prepare=lambda function: function):
    """`module` is cupy or torch, and `prepare` may compile a program."""

    def measure_programs(suffix, side, count):
        x, y = (module.sin(library.full((side, side), 1, "float32").cumsum(0) * k) for k in (1, 2))
        for name, program in programs(module).items():
            prepared = prepare(program)

            def call():
                result = prepared(x, y)
                return result if result.ndim else result.item()

            if side == LARGE:
                harness.report(name + "_first", harness.timed(call, library.sync))
            result, plain = harness.time_calls(name + suffix, count, call, library.sync), program(x, y)
            assert abs(result - plain).max() <= 1e-3 * abs(plain).max(), name

    def measure_solver():
        side, step = SOLVER_SIDE, prepare(iterate)
        x, r = (library.full((side, side), value, "float32") for value in (0, 1))
        p, spare = (library.full((side + 2, side + 2), 0, "float32") for _ in range(2))
        p[1:-1, 1:-1] = r
        state = [x, r, (r * r).sum(), p, spare]

        def call():
            state[:] = step(*state)

        harness.time_calls("solver", 200, call, library.sync)
        assert state[2].item() < 1

    def fused():
        measure_programs("_large", LARGE, 5)
        measure_programs("_small", SMALL, 1000)
        measure_solver()

    def views():
        for case, (dtype, (rows, columns)) in array_jobs.CASES.items():
            if dtype == "int32":
                continue
            x = library.full((rows, columns), 2, dtype)
            row, column = library.full((columns,), 1, dtype), library.full((rows, 1), 1, dtype)
            cube = x[: rows // 64 * 64].reshape(64, rows // 64, columns)
            jobs = {
                "add_row": (lambda: x + row, 3),
                "add_column": (lambda: x + column, 3),
                "scale_slice": (lambda: x[1:-1, 1:-1] * 1.5, 3),
                "copy_slice": (lambda: contiguous(x[1:-1, 1:-1]), 2),
                "swap_outer": (lambda: contiguous(permute(cube, (1, 0, 2))), 2),
                "swap_inner": (lambda: contiguous(permute(cube, (0, 2, 1))), 2),
            }
            for job, (call, expected) in jobs.items():
                assert library.time(f"{job}_{case}", 3, call).min().item() == expected, job

    return {"fused": fused, "views": views}
