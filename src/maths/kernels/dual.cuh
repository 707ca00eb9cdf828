// A "dual" is a Lua number that must serve both as an integer and as a float: a Lua integer beside
// floats, and every number under LuaJIT. `i == k` and `i % k` are exact, while `i / k` is the real
// quotient and `x * k` costs one float multiplication. Arithmetic with integers gives another dual.
//
// A dual carries both forms, and the compiler drops the one that an expression does not use. The
// generator has defined GPULUA_DUAL_INTEGER, _REAL, _LITERAL and _RESULT: see DualTypes in maths.h.
#pragma once

#include "gpulua_maths/arithmetic.cuh"

namespace gpulua
{

using Integer = GPULUA_DUAL_INTEGER;
using Real = GPULUA_DUAL_REAL;

// Literal is the type that C++ would give the value if the Lua number were written as a literal.
// Bit operators see the value in that type, so a hash wraps just as it would with the literal.
template <typename Literal> struct Dual {
    Integer integer;     // wraps
    Real real;           // rounds
    bool is_whole;       // if not, `integer` has no meaning
    bool is_lua_integer; // straight from the script, so it may stand for the 64 bits of a uint64

    Dual() = default;
    __forceinline__ Dual(Integer integer, Real real, bool is_whole, bool is_lua_integer = false)
        : integer(integer), real(real), is_whole(is_whole), is_lua_integer(is_lua_integer)
    {
    }
    template <typename From, Require<is_integer<From>> = 0>
    __forceinline__ Dual(From value) : Dual(Integer(value), Real(value), true)
    {
    }
    template <typename From, Require<is_same<decltype(From() + Literal()), Literal>> = 0>
    __forceinline__ Dual(Dual<From> from)
        : Dual(from.integer, from.real, from.is_whole, from.is_lua_integer)
    {
    }

    __forceinline__ unsigned long long bits() const
    {
        return integer;
    }

    // Whether `integer` is its value. Once that has wrapped, it is far from `real`.
    __forceinline__ bool is_exact() const
    {
        return is_whole && fabs(Real(integer) - real) < Real(0x1p62);
    }

    template <typename To> __forceinline__ To as() const
    {
        if constexpr (is_integer<To> && !is_same<To, bool>)
            return is_whole ? To(integer) : To(Integer(real));
        else
            return is_exact() ? To(integer) : To(real);
    }

    // The error that rounding makes when the value is converted to a Float.
    template <typename Float> __forceinline__ Float lost_in() const
    {
        return is_exact() ? Float((long long)(integer - convert<Integer>(Float(integer)))) : 0;
    }

    // If a dual converted to int implicitly, `c ? k : 0` would be an int. It does convert to
    // narrower integers, which are the parameters of functions such as make_uchar4.
    template <typename To>
    static constexpr bool converts_implicitly =
        is_float<To> || is_one_of<To, signed char, unsigned char, short, unsigned short>;

    template <typename To, Require<converts_implicitly<To>> = 0> __forceinline__ operator To() const
    {
        return as<To>();
    }
    template <typename To, Require<is_integer<To> && !converts_implicitly<To>> = 0, typename = void>
    __forceinline__ explicit operator To() const
    {
        return as<To>();
    }
};

// Beside a complex number, a dual is a float.
template <typename Literal> struct PartOf<Dual<Literal>> {
    using Part = Real;
};

using DualInput = Dual<GPULUA_DUAL_LITERAL>;

// A dual as a kernel receives it: a long long, or a double that may be whole.
template <typename Passed> struct DualOperand {
    Passed value;
};

// Beside uint64 arrays, a negative integer too long for a double is a constant of 2^63 or more.
__forceinline__ DualInput widen(DualOperand<long long> operand)
{
    long long value = operand.value;
    return { Integer(value), value < -(1LL << 53) ? Real(Integer(value)) : Real(value), true,
             true };
}

__forceinline__ DualInput widen(DualOperand<double> operand)
{
    double value = operand.value;
    Integer integer = value < 0 ? Integer(convert<long long>(value)) : convert<Integer>(value);
    bool fits = value >= -0x1p63 && value < double(highest<Integer>);
    return { integer, Real(value), fits && value == trunc(value) };
}

// Into 32- and 64-bit integers a whole number wraps. Otherwise it saturates, as a float does.
template <typename Literal, typename To = Wide<GPULUA_DUAL_RESULT>>
__forceinline__ To settle(Dual<Literal> value)
{
    if constexpr (!is_integer<To> || is_same<To, bool>)
        return value.template as<To>();
    else if (sizeof(To) >= 4 && value.is_whole)
        return To(value.integer);
    else
        return convert<To>(Real(value));
}

template <typename Type> constexpr bool is_dual = false;
template <typename Literal> constexpr bool is_dual<Dual<Literal>> = true;
template <typename X, typename Y>
constexpr bool is_dual_and_integer = (is_dual<X> && (is_dual<Y> || is_integer<Y>)) ||
                                     (is_integer<X> && is_dual<Y>);
template <typename X, typename Y>
constexpr bool is_dual_and_float = (is_dual<X> && is_float<Y>) || (is_float<X> && is_dual<Y>);
template <typename X, typename Y> using FloatOf = Choose<is_float<X>, X, Y>;

// The value as C++ would have it, had each Lua number been written as a literal.
template <typename Type> __forceinline__ Type as_literal(Type value)
{
    return value;
}

template <typename Literal> __forceinline__ Literal as_literal(Dual<Literal> value)
{
    return value.template as<Literal>();
}

template <typename X, typename Y> using CommonLiteral = decltype(as_literal(X()) + as_literal(Y()));
template <typename X, typename Y> using CommonDual = Dual<CommonLiteral<X, Y>>;

template <typename Float, typename Type> __forceinline__ Float lost_in(Type value)
{
    if constexpr (is_dual<Type>)
        return value.template lost_in<Float>();
    else
        return 0;
}

// Each of these begins a function of a dual and one other number. No macro makes a whole function
// here: with -G, NVRTC 12.4 and 12.6 print on stderr for each call that such a function makes.
#define GPULUA_WITH_ANY(function)                                                \
    template <typename X, typename Y,                                            \
              Require<is_dual_and_integer<X, Y> || is_dual_and_float<X, Y>> = 0> \
    __forceinline__ auto function(X x, Y y)
#define GPULUA_WITH_INTEGER(function)                                                         \
    template <typename X, typename Y, gpulua::Require<gpulua::is_dual_and_integer<X, Y>> = 0> \
    __forceinline__ auto function(X x, Y y)
#define GPULUA_WITH_FLOAT(function)                                                         \
    template <typename X, typename Y, gpulua::Require<gpulua::is_dual_and_float<X, Y>> = 0, \
              typename Float = gpulua::FloatOf<X, Y>>                                       \
    __forceinline__ auto function(X x, Y y)

// The integer forms are computed in unsigned integers, whose overflow C++ defines.
GPULUA_WITH_INTEGER(operator+)
{
    CommonDual<X, Y> a = x, b = y;
    return decltype(a)(a.bits() + b.bits(), a.real + b.real, a.is_whole && b.is_whole);
}

GPULUA_WITH_INTEGER(operator-)
{
    CommonDual<X, Y> a = x, b = y;
    return decltype(a)(a.bits() - b.bits(), a.real - b.real, a.is_whole && b.is_whole);
}

// A uint64 times a Lua integer too long for a double is a hash, so there the real form wraps too.
GPULUA_WITH_INTEGER(operator*)
{
    CommonDual<X, Y> a = x, b = y;
    unsigned long long bits = a.bits() * b.bits();
    bool wraps = is_same<CommonLiteral<X, Y>, unsigned long long> &&
                 ((a.is_lua_integer && a.real > 0x1p53) || (b.is_lua_integer && b.real > 0x1p53));
    return decltype(a)(bits, wraps ? Real(bits) : a.real * b.real, a.is_whole && b.is_whole);
}

GPULUA_WITH_INTEGER(operator/)
{
    return Real(x) / Real(y);
}

GPULUA_WITH_INTEGER(operator%)
{
    CommonDual<X, Y> a = x, b = y;
    using Whole = Choose<is_same<CommonLiteral<X, Y>, unsigned>, unsigned, Integer>;
    if (a.is_whole && b.is_whole)
        return decltype(a)(Whole(a.integer) % Whole(b.integer));
    return decltype(a)(0, ::fmod(Real(a), Real(b)), false);
}

GPULUA_WITH_FLOAT(operator+)
{
    return (Float(x) + Float(y)) + (lost_in<Float>(x) + lost_in<Float>(y));
}

GPULUA_WITH_FLOAT(operator-)
{
    return (Float(x) - Float(y)) + (lost_in<Float>(x) - lost_in<Float>(y));
}

GPULUA_WITH_FLOAT(operator*)
{
    return Float(x) * Float(y);
}

GPULUA_WITH_FLOAT(operator/)
{
    return Float(x) / Float(y);
}

// These two give a number with the sign of x - y, or NaN if either is one.
GPULUA_WITH_INTEGER(compare)
{
    CommonDual<X, Y> a = x, b = y;
    if (is_one_of<unsigned long long, X, Y> && (a.is_lua_integer || b.is_lua_integer))
        return Real(a.bits() < b.bits() ? -1 : a.bits() > b.bits());
    if (a.is_exact() && b.is_exact())
        return Real(a.integer < b.integer ? -1 : a.integer > b.integer);
    return Real(a) == Real(b) ? 0 : Real(a) - Real(b);
}

GPULUA_WITH_FLOAT(compare)
{
    return Float(x) == Float(y) ? lost_in<Float>(x) - lost_in<Float>(y) : Float(x) - Float(y);
}

// As in C++, a uint32 with all its bits set equals -1.
GPULUA_WITH_ANY(operator==)
{
    if constexpr (is_same<CommonLiteral<X, Y>, unsigned>) {
        Dual<unsigned> a = x, b = y;
        if (a.is_whole && b.is_whole)
            return unsigned(a.integer) == unsigned(b.integer);
    }
    return compare(x, y) == 0;
}

GPULUA_WITH_ANY(operator!=)
{
    return !(x == y);
}

GPULUA_WITH_ANY(operator<)
{
    return compare(x, y) < 0;
}

GPULUA_WITH_ANY(operator<=)
{
    return compare(x, y) <= 0;
}

GPULUA_WITH_ANY(operator>)
{
    return compare(x, y) > 0;
}

GPULUA_WITH_ANY(operator>=)
{
    return compare(x, y) >= 0;
}

GPULUA_WITH_INTEGER(operator&)
{
    return as_literal(x) & as_literal(y);
}

GPULUA_WITH_INTEGER(operator|)
{
    return as_literal(x) | as_literal(y);
}

GPULUA_WITH_INTEGER(operator^)
{
    return as_literal(x) ^ as_literal(y);
}

GPULUA_WITH_INTEGER(operator<<)
{
    return as_literal(x) << as_literal(y);
}

GPULUA_WITH_INTEGER(operator>>)
{
    return as_literal(x) >> as_literal(y);
}

template <typename X, typename Literal> __forceinline__ X &operator+=(X &x, Dual<Literal> y)
{
    return x = X(x + y);
}

template <typename X, typename Literal> __forceinline__ X &operator-=(X &x, Dual<Literal> y)
{
    return x = X(x - y);
}

template <typename X, typename Literal> __forceinline__ X &operator*=(X &x, Dual<Literal> y)
{
    return x = X(x * y);
}

template <typename X, typename Literal> __forceinline__ X &operator/=(X &x, Dual<Literal> y)
{
    return x = X(x / y);
}

template <typename Literal> __forceinline__ auto operator+(Dual<Literal> x)
{
    return x;
}

template <typename Literal> __forceinline__ auto operator-(Dual<Literal> x)
{
    return Dual<Literal>(0 - x.bits(), -x.real, x.is_whole);
}

template <typename Literal> __forceinline__ auto operator~(Dual<Literal> x)
{
    return ~as_literal(x);
}

// For the overloads that the generator adds to other functions of CUDA's.
template <typename To, typename Type> __forceinline__ auto dual_as(Type value)
{
    if constexpr (is_dual<Type>)
        return To(value);
    else
        return value;
}

} // namespace gpulua

// These overload CUDA's functions. Inside the namespace they would hide them.

template <typename Literal> __forceinline__ auto abs(gpulua::Dual<Literal> x)
{
    return x < 0 ? -x : x;
}

GPULUA_WITH_INTEGER(min)
{
    return x < y ? gpulua::CommonDual<X, Y>(x) : gpulua::CommonDual<X, Y>(y);
}

GPULUA_WITH_FLOAT(min)
{
    return ::min(Float(x), Float(y));
}

GPULUA_WITH_INTEGER(max)
{
    return x > y ? gpulua::CommonDual<X, Y>(x) : gpulua::CommonDual<X, Y>(y);
}

GPULUA_WITH_FLOAT(max)
{
    return ::max(Float(x), Float(y));
}
