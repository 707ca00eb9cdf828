// The few of Thrust's algorithms that kernels call on single values. They are in a namespace of
// their own, so that thrust::min means Thrust's own if another header has brought that.
#pragma once

namespace __gpulua_thrust
{
template <class _Tp> constexpr _Tp min(const _Tp &__a, const _Tp &__b)
{
    return __b < __a ? __b : __a;
}
template <class _Tp> constexpr _Tp max(const _Tp &__a, const _Tp &__b)
{
    return __a < __b ? __b : __a;
}
template <class _Tp> void swap(_Tp &__a, _Tp &__b)
{
    _Tp __old = __a;
    __a = __b;
    __b = __old;
}
} // namespace __gpulua_thrust

namespace thrust
{
using namespace __gpulua_thrust;
}
