"""The Fourier transforms and batched products, for CuPy and PyTorch."""

import harness

SMALL_CALLS, LARGE_CALLS = 2000, 10


def group(library, module, permute):
    """Gives the function that runs the jobs. `module` is cupy or torch."""
    fft, matmul = module.fft, module.matmul

    def ones(shape, dtype="float32"):
        return library.full(shape, 1, dtype)

    def measure(job, expected, call, *arguments):
        count = SMALL_CALLS if "small" in job else LARGE_CALLS
        result = harness.time_calls(job, count, lambda: call(*arguments), library.sync)
        assert abs(result[(0,) * result.ndim].item() / expected - 1) < 1e-4, job

    def run():
        measure("fft_small", 1024, fft.fft, ones((1024,), "complex64"))
        measure("irfft_small", 1, fft.irfft2, ones((64, 33), "complex64"))
        measure("matmul_small", 32, matmul, ones((8, 32, 32)), ones((8, 32, 32)))

        measure("fft_rows", 4096, fft.fft, ones((16384, 4096), "complex64"))
        measure("fft_columns", 4096, fft.fft, ones((4096, 16384), "complex64"), None, 0)
        measure("fft_prime", 1000003, fft.fft, ones((16, 1000003), "complex64"))
        measure("ifft_cube", 1, fft.ifftn, ones((256, 256, 256), "complex128"))
        measure("rfft_square", 8192**2, fft.rfft2, ones((8192, 8192)))
        measure("irfft_square", 1, fft.irfft2, ones((8192, 4097), "complex64"))

        square, heads = ones((64, 1024, 1024)), ones((8, 2048, 16, 64), "float16")
        measure("matmul_batch", 1024, matmul, square, square)
        measure("matmul_heads", 64, matmul, permute(heads, (0, 2, 1, 3)), permute(heads, (0, 2, 3, 1)))
        measure("matmul_tiny", 4, matmul, ones((1 << 20, 4, 4)), ones((1 << 20, 4, 4)))

    return run
