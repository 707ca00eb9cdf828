// Comes first in a source that takes names from libcu++.
#pragma once

// The shims leave out the types that must be libcu++'s own.
#define __GPULUA_LIBCUDACXX
// Before CUDA 12.9, libcu++ includes its own headers by their standard names. This keeps the shims
// from being read in the middle of them.
#define __GPULUA_INSIDE_LIBCUDACXX

#include <cuda/std/type_traits>

namespace std
{
using ::cuda::std::integral_constant;
}
