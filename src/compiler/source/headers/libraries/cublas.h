// What kernels take from the headers of cuBLAS, cuSPARSE and cuSOLVER.
#pragma once

#include <gpulua/internal/host.h>
#include <gpulua/used/complex>
#include <gpulua/used/floats>
