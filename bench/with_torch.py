"""The benchmark's jobs in PyTorch: with_torch.py GROUP..."""

import torch

import harness

sync = torch.cuda.synchronize
GPU = torch.device("cuda", 0)


def allocate():
    harness.time_calls("allocate", 20000, lambda: torch.empty(2 << 20, device=GPU), sync)


harness.main({"allocate": allocate})
