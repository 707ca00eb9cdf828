// What kernels take from NCCL's header.
#pragma once

#include <gpulua/internal/host.h>
#include <gpulua/used/floats>
