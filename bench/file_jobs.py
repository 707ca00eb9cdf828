"""Times PyTorch's loading of the model that file_jobs.lua describes. It needs safetensors."""

import tempfile

import torch

import harness

WIDTH, LAYERS = 768, 12


def load_model():
    from safetensors.torch import load_file, save_file

    shapes = [(50257, WIDTH), (1024, WIDTH), (WIDTH,), (WIDTH,)]
    for _ in range(LAYERS):
        for inputs, outputs in (1, 3), (1, 1), (1, 4), (4, 1):
            shapes += [(inputs * WIDTH, outputs * WIDTH), (outputs * WIDTH,)]
        shapes += [(WIDTH,)] * 4
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
        arrays = {f"w{i}": torch.ones(shape, device="cuda") for i, shape in enumerate(shapes, 1)}
        save_file(arrays, file.name)
        for attempt in range(harness.REPEATS + 1):
            arrays.clear()
            seconds = harness.timed(
                lambda: arrays.update(load_file(file.name, device="cuda")), torch.cuda.synchronize
            )
            harness.report("load_model" if attempt else "load_model_first", seconds)
            assert all(float(array.ravel()[-1]) == 1 for array in arrays.values())
