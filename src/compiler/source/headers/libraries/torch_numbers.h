// PyTorch's 16-bit floats, the types in which it accumulates, and its atomic additions.
#pragma once

#include <gpulua/type_traits>

namespace c10
{

// A result is rounded to 16 bits unless the other operand is a float or a double.
template <class _Tp, class _Other>
using __result = std::conditional_t<std::is_floating_point<_Other>::value, _Other, _Tp>;
template <class _Tp, class _Other>
using __if_number = std::enable_if_t<std::is_arithmetic<_Other>::value, __result<_Tp, _Other>>;

#define __GPULUA_ARITHMETIC(sign)                                                                 \
    friend __float16 operator sign(__float16 __a, __float16 __b)                                  \
    {                                                                                             \
        return (float)__a sign(float) __b;                                                        \
    }                                                                                             \
    template <class _Tp> friend __if_number<__float16, _Tp> operator sign(__float16 __a, _Tp __b) \
    {                                                                                             \
        return __result<__float16, _Tp>(__a) sign __result<__float16, _Tp>(__b);                  \
    }                                                                                             \
    template <class _Tp> friend __if_number<__float16, _Tp> operator sign(_Tp __a, __float16 __b) \
    {                                                                                             \
        return __result<__float16, _Tp>(__a) sign __result<__float16, _Tp>(__b);                  \
    }                                                                                             \
    friend __float16 &operator sign##=(__float16 &__a, __float16 __b)                             \
    {                                                                                             \
        return __a = __a sign __b;                                                                \
    }

#define __GPULUA_COMPARISON(sign)                           \
    friend bool operator sign(__float16 __a, __float16 __b) \
    {                                                       \
        return (float)__a sign(float) __b;                  \
    }

// _Native is the toolkit's type of the same format.
template <class _Native> struct alignas(2) __float16 {
    unsigned short x;

    __float16() = default;
    __float16(float __value) : __float16(_Native(__value))
    {
    }
    __float16(const _Native &__value)
    {
        memcpy(&x, &__value, sizeof x);
    }
    operator _Native() const
    {
        _Native __value;
        memcpy(&__value, &x, sizeof x);
        return __value;
    }
    operator float() const
    {
        return float(operator _Native());
    }
    friend __float16 operator-(__float16 __a)
    {
        return -(float)__a;
    }
    __GPULUA_ARITHMETIC(+)
    __GPULUA_ARITHMETIC(-)
    __GPULUA_ARITHMETIC(*)
    __GPULUA_ARITHMETIC(/)
    __GPULUA_COMPARISON(==)
    __GPULUA_COMPARISON(!=)
    __GPULUA_COMPARISON(<)
    __GPULUA_COMPARISON(<=)
    __GPULUA_COMPARISON(>)
    __GPULUA_COMPARISON(>=)
};
#undef __GPULUA_ARITHMETIC
#undef __GPULUA_COMPARISON

#ifdef __CUDA_FP16_H__
typedef __float16<__half> Half;
#endif
#ifdef __CUDA_BF16_H__
typedef __float16<__nv_bfloat16> BFloat16;
#endif

} // namespace c10

namespace at
{
template <class _Tp> struct OpMathType : std::type_identity<_Tp> {
};
template <class _Tp> struct OpMathType<__float16<_Tp>> : std::type_identity<float> {
};
template <class _Tp> using opmath_type = typename OpMathType<_Tp>::type;

// On the host, floats accumulate in double.
template <class _Tp, bool _IsCuda>
using acc_type = std::conditional_t<
    std::is_integral<_Tp>::value && !std::is_same<_Tp, bool>::value, __GPULUA_INT64,
    std::conditional_t<!_IsCuda && std::is_same<_Tp, float>::value, double, opmath_type<_Tp>>>;
} // namespace at

// These are templates, so that an extension's own overloads win.
template <class _Tp>
c10::__float16<_Tp> atomicAdd(c10::__float16<_Tp> *__sum,
                              std::type_identity_t<c10::__float16<_Tp>> __value)
{
    return atomicAdd((_Tp *)__sum, __value.operator _Tp());
}
template <class _Tp, class = std::enable_if_t<std::is_same<_Tp, __GPULUA_INT64>::value>>
_Tp atomicAdd(_Tp *__sum, std::type_identity_t<_Tp> __value)
{
    return atomicAdd((unsigned long long *)__sum, __value);
}
template <class _Tp> _Tp gpuAtomicAdd(_Tp *__sum, std::type_identity_t<_Tp> __value)
{
    return atomicAdd(__sum, __value);
}
template <class _Tp> void gpuAtomicAddNoReturn(_Tp *__sum, std::type_identity_t<_Tp> __value)
{
    atomicAdd(__sum, __value);
}
