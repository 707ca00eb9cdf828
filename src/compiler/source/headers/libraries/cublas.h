// What kernels take from the headers of cuBLAS, cuSPARSE and cuSOLVER.
#pragma once

#include <cuComplex.h>
#include <gpulua/internal/host.h>
#include <gpulua/used/floats>
