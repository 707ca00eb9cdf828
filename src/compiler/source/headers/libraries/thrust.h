// Replaces the headers of Thrust's containers and algorithms.
#pragma once

#include <gpulua/internal/host.h>

namespace thrust
{
// A struct may hold these for the host, as it may a std::vector.
template <class...> class device_vector;
template <class...> class host_vector;
template <class _Tp> __GPULUA_OPAQUE(device_vector, 4, _Tp);
template <class _Tp> __GPULUA_OPAQUE(host_vector, 4, _Tp);
} // namespace thrust

#include <gpulua/used/thrust>
