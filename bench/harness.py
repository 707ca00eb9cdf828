"""What the Python contenders share."""

import pathlib
import random
import sys
import time

REPEATS = 5
BLOCK = 256


def source(name):
    return (pathlib.Path(__file__).parent / f"{name}.cu").read_text()


def timed(run, sync):
    sync()
    start = time.perf_counter()
    run()
    sync()
    return time.perf_counter() - start


def report(job, value):
    print(f"{job}\t{value:g}", flush=True)


def time_calls(job, count, call, sync, repeats=REPEATS):
    def run():
        for _ in range(count):
            call()

    result = call()
    for _ in range(repeats):
        report(job, timed(run, sync) / count)
    return result


def time_launches(make_loop, y_for, sync):
    """make_loop(length, count, grids, x, y) gives the function to time; y_for(length) gives x, y."""
    for job, length, count, grids in (
        ("launch", BLOCK, 20000, 1),
        ("launch_grid", BLOCK, 20000, 61),
        ("launch_long", 1 << 24, 500, 1),
    ):
        for _ in range(REPEATS):
            x, y = y_for(length)
            report(job, timed(make_loop(length, count, grids, x, y), sync) / count)
            assert float(y[0]) == sum(i % 7 for i in range(count)), job


def time_edits(compile_and_launch, y, sync):
    for job in ("edit_saxpy", "edit_cub"):
        for attempt in range(6):
            edit = random.randrange(1 << 23)
            text = source(job).replace("EDIT", str(edit))
            seconds = timed(lambda: compile_and_launch(text), sync)
            assert float(y[0]) == edit + 2, job
            report(job if attempt else job + "_first", seconds)


def main(groups):
    for group in sys.argv[1:]:
        if group in groups:
            groups[group]()
