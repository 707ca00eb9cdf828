// The little that kernels take from Thrust's algorithms and containers. It is in a namespace of
// its own, so that thrust::min means Thrust's own if another header has brought that.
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

// In device code it behaves as the pointer that it holds.
template <class _Tp> struct device_ptr {
    _Tp *m_iterator;

    constexpr explicit device_ptr(_Tp *__pointer = nullptr) : m_iterator(__pointer)
    {
    }
    constexpr _Tp *get() const
    {
        return m_iterator;
    }
    constexpr _Tp &operator*() const
    {
        return *m_iterator;
    }
    constexpr _Tp &operator[](ptrdiff_t __i) const
    {
        return m_iterator[__i];
    }
    constexpr device_ptr operator+(ptrdiff_t __i) const
    {
        return device_ptr(m_iterator + __i);
    }
};
template <class _Tp> constexpr device_ptr<_Tp> device_pointer_cast(_Tp *__pointer)
{
    return device_ptr<_Tp>(__pointer);
}
template <class _Tp> constexpr _Tp *raw_pointer_cast(device_ptr<_Tp> __pointer)
{
    return __pointer.get();
}
template <class _Tp> constexpr _Tp *raw_pointer_cast(_Tp *__pointer)
{
    return __pointer;
}
} // namespace __gpulua_thrust

namespace thrust
{
using namespace __gpulua_thrust;
}
