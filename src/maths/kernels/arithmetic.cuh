// Arithmetic that expressions use, where C++'s own would round an integer or not compile.
#pragma once

#include "gpulua_maths/elements.cuh"

namespace gpulua
{

template <typename Type> constexpr bool is_long_integer = is_integer<Type> && sizeof(Type) == 8;

// value - double(value), which is 0 except for a 64-bit integer.
template <typename Type> __forceinline__ double lost_in_double(Type value)
{
    if constexpr (is_long_integer<Type>) {
        Type low = value & 0xffffffff;
        return (double(value - low) - double(value)) + double(low);
    } else {
        return 0;
    }
}

// These two keep the low digits of a 64-bit integer where the high ones cancel.
template <typename X, typename Y> __forceinline__ double add(X x, Y y)
{
    return (double(x) + double(y)) + (lost_in_double(x) + lost_in_double(y));
}

template <typename X, typename Y> __forceinline__ double subtract(X x, Y y)
{
    if constexpr (is_long_integer<X> || is_long_integer<Y>)
        return (double(x) - double(y)) + (lost_in_double(x) - lost_in_double(y));
    else
        return double(x) - double(y);
}

// A number with the sign of x - y, or NaN if either is one, for types that no type holds both of.
template <typename X, typename Y> __forceinline__ double order(X x, Y y)
{
    return double(x) == double(y) ? lost_in_double(x) - lost_in_double(y) : double(x) - double(y);
}

// These two give NaN if either operand is one.
template <typename Type> __forceinline__ Type smaller(Type x, Type y)
{
    return x < y || x != x ? x : y;
}

template <typename Type> __forceinline__ Type larger(Type x, Type y)
{
    return x > y || x != x ? x : y;
}

template <typename Type> struct Division {
    Type quotient, remainder;
};

// The quotient is rounded down, so the remainder has the sign of y. Both are NumPy's, which for an
// integer divided by zero gives zeros.
template <typename Type> __noinline__ Division<Type> floor_divide(Type x, Type y)
{
    if constexpr (is_integer<Type>) {
        if (y == 0 || (lowest<Type> != 0 && y == Type(-1))) // the least integer / -1 wraps
            return { Type((unsigned long long)x * (unsigned long long)y), 0 };
        Type quotient = x / y, remainder = x - quotient * y;
        bool is_rounded_up = lowest<Type> != 0 && remainder != 0 && (remainder > 0) != (y > 0);
        return { quotient - is_rounded_up, is_rounded_up ? remainder + y : remainder };
    } else {
        Type remainder = fmod(x, y), quotient = (x - remainder) / y;
        if (y == 0)
            return { x / y, remainder };
        if (remainder == 0) {
            remainder = copysign(Type(0), y);
        } else if ((remainder < 0) != (y < 0)) {
            remainder += y;
            quotient -= 1;
        }
        Type whole = floor(quotient); // the quotient is within a rounding of a whole number
        whole += quotient - whole > Type(0.5);
        return { quotient == 0 ? copysign(Type(0), x / y) : whole, remainder };
    }
}

// C++ leaves a shift by the type's width or more undefined. Here every bit falls off.
template <typename Integer> __forceinline__ Integer shift_left(Integer x, unsigned long long count)
{
    return count < 8 * sizeof(x) ? Integer((unsigned long long)x << count) : 0;
}

template <typename Integer> __forceinline__ Integer shift_right(Integer x, unsigned long long count)
{
    return count < 8 * sizeof(x) ? x >> count : x >> (8 * sizeof(x) - 1) >> 1;
}

// Equal infinities are no distance apart.
template <typename X, typename Y> __forceinline__ double distance(X x, Y y)
{
    return isinf(double(x)) && double(x) == double(y) ? 0 : fabs(subtract(x, y));
}

__forceinline__ unsigned long long integer_power(unsigned long long base, long long exponent)
{
    if (exponent == 2)
        return base * base;
    unsigned long long power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

// Whether `product` is exactly x times y. fma does not round the product that it takes.
template <typename Real> __forceinline__ bool is_exact_product(Real product, Real x, Real y)
{
    return fma(x, y, -product) == 0;
}

// CUDA's pow may be 2 units in the last place out: pow(2.0, 11.0) is below 2048. So this tries
// square roots and multiplications first, and calls pow only once one of those has rounded.
template <typename Real> __noinline__ Real general_power(Real x, Real y)
{
    if (y == Real(0.5) && x > 0)
        return sqrt(x);
    constexpr int most_exponent = 1074; // 2 to any further power is 0 or infinite
    Real base = x, exponent = fabs(y);
    bool is_exact = exponent <= most_exponent && exponent * 1024 == trunc(exponent * 1024) &&
                    x != 0 && isfinite(x);
    for (; is_exact && exponent != trunc(exponent); exponent *= 2) {
        Real root = sqrt(base);
        is_exact = is_exact_product(base, root, root);
        base = root;
    }
    bool inverts_base = is_exact && y < 0 && is_exact_product(Real(1), base, 1 / base);
    base = inverts_base ? 1 / base : base;
    Real power = 1;
    for (int bits = is_exact ? int(exponent) : 0; is_exact && bits; bits >>= 1) {
        Real product = bits & 1 ? power * base : power, square = base * base;
        is_exact = (!(bits & 1) || is_exact_product(product, power, base)) &&
                   (bits == 1 || is_exact_product(square, base, base));
        power = product;
        base = square;
    }
    if (!is_exact)
        return pow(x, y);
    return y < 0 && !inverts_base ? 1 / power : power;
}

// x to the power y, which is exact wherever Real can represent it.
template <typename Real> __forceinline__ Real power(Real x, Real y)
{
    return y == 2 ? x * x : y == 3 ? x * x * x : general_power(x, y);
}

// A term of a dot product, which a sum can add without rounding it first.
struct Product {
    float x, y;
    __forceinline__ explicit operator double() const
    {
        return double(x) * double(y);
    }
};

template <typename X, typename Y>
constexpr bool are_unlike_numbers = is_number<X> &&is_number<Y> && !is_same<X, Y>;

} // namespace gpulua

// CUDA finds min(n, 0) ambiguous once n has been widened to 64 bits.
#define GPULUA_FOR_UNLIKE_NUMBERS(name)                                                      \
    template <typename X, typename Y, gpulua::Require<gpulua::are_unlike_numbers<X, Y>> = 0> \
    __forceinline__ auto name(X x, Y y)                                                      \
    {                                                                                        \
        using Common = decltype(x + y);                                                      \
        return name(Common(x), Common(y));                                                   \
    }
GPULUA_FOR_UNLIKE_NUMBERS(min)
GPULUA_FOR_UNLIKE_NUMBERS(max)
