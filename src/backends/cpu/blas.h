/* Matrix products through OpenBLAS, which is loaded when it is first needed. Any thread may call
 * these functions. */
#pragma once

#include "backends/backend.h"

/* Answers a QUERY_LIBRARY. Fails with ERROR_UNAVAILABLE if OpenBLAS is not installed, or if the
 * device checks, since only a kernel shows the checker what it reads and writes. */
bool cpu_blas_open(const BackendDevice *device, Error *err);

/* Computes the products to their end: neither Ctrl-C nor a time limit stops them. */
bool cpu_blas_multiply(BackendDevice *device, const BlasMatmul *call, Error *err);
