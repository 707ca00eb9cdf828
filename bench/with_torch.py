"""The benchmark's jobs in PyTorch: with_torch.py [--compile] GROUP..."""

import functools
import sys

import torch

import algorithm_jobs
import array_jobs
import file_jobs
import fused_jobs
import harness
import spectral_jobs

sync = torch.cuda.synchronize
GPU = torch.device("cuda", 0)


def allocate():
    harness.time_calls("allocate", 20000, lambda: torch.empty(2 << 20, device=GPU), sync)


def random(shape, dtype):
    if dtype == "int32":
        return torch.randint(0, (1 << 31) - 1, shape, dtype=torch.int32, device=GPU)
    return torch.rand(shape, dtype=getattr(torch, dtype), device=GPU)


def dot(x, y):
    return torch.dot(x.ravel(), y.ravel()) if x.is_floating_point() else (x * y).sum()


library = array_jobs.Library(
    sync=sync,
    full=lambda shape, value, dtype: torch.full(shape, value, dtype=getattr(torch, dtype), device=GPU),
    fused=lambda x, y: 2 * x + y * y,
    dot=dot,
    allclose=torch.allclose,
    transpose=lambda x: x.T.contiguous(),
    random=random,
    upload=lambda to, source: to.copy_(torch.from_numpy(source)),
    download=lambda source, to: torch.from_numpy(to).copy_(source),
    to_host=lambda x: x.cpu(),
    from_list=lambda numbers: torch.tensor(numbers, dtype=torch.float32, device=GPU),
)

algorithms = algorithm_jobs.group(
    library, lambda x: x.sort().values, lambda x: x.argsort(stable=True), torch.histc
)
spectral = spectral_jobs.group(library, torch, torch.permute)
prepare = functools.partial(torch.compile, dynamic=False) if "--compile" in sys.argv else lambda program: program
fused = fused_jobs.groups(library, torch, torch.permute, torch.Tensor.contiguous, prepare)

harness.main({"allocate": allocate, "files": file_jobs.load_model, "algorithms": algorithms, "spectral": spectral, **fused, **library.groups()})
