// Complex numbers and their arithmetic. Every product is rounded by itself, so that the compiler
// cannot contract it into a neighbouring sum, and a result is the same in any kernel.
#pragma once

#include "gpulua_maths/elements.cuh"

namespace gpulua
{

template <typename Real> struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    Complex() = default;
    __forceinline__ Complex(Real re, Real im) : re(re), im(im)
    {
    }
    template <typename Number, Require<is_number<Part<Number>> && !is_complex<Number>> = 0>
    __forceinline__ Complex(Number value) : re(Real(value)), im(0)
    {
    }
    template <typename Other>
    __forceinline__ Complex(Complex<Other> z) : re(Real(z.re)), im(Real(z.im))
    {
    }
    // Only bool: a conversion to any other real type would silently drop the imaginary part.
    template <typename Bool, Require<is_same<Bool, bool>> = 0>
    __forceinline__ explicit operator Bool() const
    {
        return re != 0 || im != 0;
    }
};

// The parts' type for an operation on two numbers, one or both of them complex.
template <typename X, typename Y,
          Require<(is_complex<X> || is_complex<Y>)&&is_number<Part<X>> && is_number<Part<Y>>> = 0>
using CommonPart = decltype(Part<X>() + Part<Y>());

__forceinline__ float rounded_product(float x, float y)
{
    return __fmul_rn(x, y);
}

__forceinline__ double rounded_product(double x, double y)
{
    return __dmul_rn(x, y);
}

template <typename Real> __forceinline__ Complex<Real> scaled(Complex<Real> z, Real factor)
{
    return { rounded_product(z.re, factor), rounded_product(z.im, factor) };
}

template <typename Real> __forceinline__ Complex<Real> operator-(Complex<Real> z)
{
    return { -z.re, -z.im };
}

template <typename Real> __forceinline__ Complex<Real> conj(Complex<Real> z)
{
    return { z.re, -z.im };
}

template <typename X, typename Y, typename Real = CommonPart<X, Y>>
__forceinline__ Complex<Real> operator+(X left, Y right)
{
    Complex<Real> x = left, y = right;
    return { x.re + y.re, x.im + y.im };
}

template <typename X, typename Y, typename Real = CommonPart<X, Y>>
__forceinline__ Complex<Real> operator-(X left, Y right)
{
    Complex<Real> x = left, y = right;
    return { x.re - y.re, x.im - y.im };
}

template <typename X, typename Y, typename Real = CommonPart<X, Y>>
__forceinline__ Complex<Real> operator*(X left, Y right)
{
    Complex<Real> x = left, y = right;
    return { fma(x.re, y.re, -rounded_product(x.im, y.im)),
             fma(x.re, y.im, rounded_product(x.im, y.re)) };
}

// Smith's method, which does not overflow where the quotient does not.
template <typename X, typename Y, typename Real = CommonPart<X, Y>>
__forceinline__ Complex<Real> operator/(X left, Y right)
{
    Complex<Real> x = left, y = right;
    if (y.im == 0)
        return { x.re / y.re, x.im / y.re };
    if (fabs(y.re) < fabs(y.im)) { // multiply both by -i
        x = { x.im, -x.re };
        y = { y.im, -y.re };
    }
    Real ratio = y.im / y.re, divisor = fma(y.im, ratio, y.re);
    return { fma(x.im, ratio, x.re) / divisor, fma(-x.re, ratio, x.im) / divisor };
}

template <typename X, typename Y, typename Real = CommonPart<X, Y>>
__forceinline__ bool operator==(X left, Y right)
{
    Complex<Real> x = left, y = right;
    return x.re == y.re && x.im == y.im;
}

template <typename X, typename Y, typename Real = CommonPart<X, Y>>
__forceinline__ bool operator!=(X left, Y right)
{
    return !(left == right);
}

template <typename Real, typename Y>
__forceinline__ Complex<Real> &operator+=(Complex<Real> &sum, Y term)
{
    sum = sum + term;
    return sum;
}

} // namespace gpulua

// These overload CUDA's functions of the same names, so they are outside the namespace, where they
// would hide those.

template <typename Real> __forceinline__ Real abs(gpulua::Complex<Real> z)
{
    return hypot(z.re, z.im);
}

template <typename Real> __forceinline__ bool isnan(gpulua::Complex<Real> z)
{
    return z.re != z.re || z.im != z.im;
}

template <typename Real> __forceinline__ gpulua::Complex<Real> round(gpulua::Complex<Real> z)
{
    return { round(z.re), round(z.im) };
}

template <typename Real> __forceinline__ gpulua::Complex<Real> rint(gpulua::Complex<Real> z)
{
    return { rint(z.re), rint(z.im) };
}

template <typename Real> __forceinline__ gpulua::Complex<Real> exp(gpulua::Complex<Real> z)
{
    if (z.im == 0)
        return { exp(z.re), z.im };
    return gpulua::scaled<Real>({ cos(z.im), sin(z.im) }, exp(z.re));
}

template <typename Real> __forceinline__ gpulua::Complex<Real> log(gpulua::Complex<Real> z)
{
    return { log(abs(z)), atan2(z.im, z.re) };
}

template <typename Real> __forceinline__ gpulua::Complex<Real> sqrt(gpulua::Complex<Real> z)
{
    if (z.im == 0 || isinf(z.im)) {
        Real root = z.im == 0 ? sqrt(fabs(z.re)) : fabs(z.im);
        return z.im == 0 && z.re < 0 ? gpulua::Complex<Real>(0, copysign(root, z.im))
                                     : gpulua::Complex<Real>(root, z.im);
    }
    // The larger part has no cancellation, and the smaller one follows from it.
    Real larger = sqrt(fma(Real(0.5), fabs(z.re), gpulua::rounded_product(Real(0.5), abs(z))));
    Real smaller = z.im / (larger + larger);
    if (z.re < 0)
        return { fabs(smaller), copysign(larger, z.im) };
    return { larger, smaller };
}

template <typename Real> __forceinline__ gpulua::Complex<Real> sin(gpulua::Complex<Real> z)
{
    return { gpulua::rounded_product(sin(z.re), cosh(z.im)),
             gpulua::rounded_product(cos(z.re), sinh(z.im)) };
}

template <typename Real> __forceinline__ gpulua::Complex<Real> cos(gpulua::Complex<Real> z)
{
    return { gpulua::rounded_product(cos(z.re), cosh(z.im)),
             -gpulua::rounded_product(sin(z.re), sinh(z.im)) };
}

// Kahan's formula. Far from the imaginary axis its terms would overflow, and the real part is 1.
template <typename Real> __forceinline__ gpulua::Complex<Real> tanh(gpulua::Complex<Real> z)
{
    if (fabs(z.re) > 22)
        return { copysign(Real(1), z.re),
                 gpulua::rounded_product(4 * sin(z.im) * cos(z.im), exp(-2 * fabs(z.re))) };
    Real t = tan(z.im), s = sinh(z.re), secant_squared = fma(t, t, Real(1));
    Real divisor = fma(secant_squared * s, s, Real(1));
    return { secant_squared * sqrt(fma(s, s, Real(1))) * s / divisor, t / divisor };
}

// A small whole exponent is repeated multiplication, as in NumPy, so that i^2 is exactly -1.
template <typename X, typename Y, typename Real = gpulua::CommonPart<X, Y>>
__forceinline__ gpulua::Complex<Real> pow(X left, Y right)
{
    gpulua::Complex<Real> base = left, exponent = right, power = 1;
    if (exponent.im != 0 || exponent.re != trunc(exponent.re) || fabs(exponent.re) >= 100)
        return base == 0 && exponent.re > 0 ? gpulua::Complex<Real>(0) : exp(exponent * log(base));
    for (int bits = int(fabs(exponent.re)); bits; bits >>= 1, base = base * base)
        if (bits & 1)
            power = power * base;
    return exponent.re < 0 ? 1 / power : power;
}
