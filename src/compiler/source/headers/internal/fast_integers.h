// libcu++ declares these types narrower than glibc does. A source that names one, and may reach
// libcu++, reads this first, so that libcu++'s declarations get other names.
#pragma once

#define int_fast16_t __gpulua_narrow_int_fast16_t
#define int_fast32_t __gpulua_narrow_int_fast32_t
#define uint_fast16_t __gpulua_narrow_uint_fast16_t
#define uint_fast32_t __gpulua_narrow_uint_fast32_t
#include <cuda/std/cstdint>
#undef int_fast16_t
#undef int_fast32_t
#undef uint_fast16_t
#undef uint_fast32_t

#undef INT_FAST16_MIN
#undef INT_FAST32_MIN
#undef INT_FAST16_MAX
#undef INT_FAST32_MAX
#undef UINT_FAST16_MAX
#undef UINT_FAST32_MAX
#include <gpulua/cstdint>

namespace cuda
{
namespace std
{
using ::int_fast16_t;
using ::int_fast32_t;
using ::uint_fast16_t;
using ::uint_fast32_t;
} // namespace std
} // namespace cuda
