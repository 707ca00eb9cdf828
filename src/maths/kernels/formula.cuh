// Loads a formula's operands a pack at a time, and evaluates it. The generator (recipe.c) has
// defined gpulua_formula(i, operands...), GPULUA_WIDTH, GPULUA_RANK, GPULUA_INDEX, and
// GPULUA_OPERANDS(X), which lists X(access, element, name). plan.h describes the kinds of access.
//
// A kernel's last parameter is its Operands. It should fetch several packs before it evaluates any,
// because the compiler does not move a load above a branch within the formula.
#pragma once

#include "gpulua_maths/elements.cuh"

namespace gpulua
{

constexpr int pack_width = GPULUA_WIDTH, rank = GPULUA_RANK;
using Index = GPULUA_INDEX;
using UnsignedIndex = Choose<sizeof(Index) == 4, unsigned, unsigned long long>;

// Divides by multiplying, as in Granlund and Montgomery's "Division by invariant integers".
struct Axis {
    UnsignedIndex extent, multiplier, shift;
};

template <typename Unsigned> __forceinline__ Unsigned divide(Unsigned index, const Axis &axis)
{
    if constexpr (sizeof(Unsigned) == 4)
        return (__umulhi(index, axis.multiplier) + index) >> axis.shift;
    else
        return (__umul64hi(index, axis.multiplier) + index) >> axis.shift;
}

// Every axis but the first.
struct Axes {
    Axis inner[rank > 1 ? rank - 1 : 1];
};

template <typename Element> struct Number {
    Element value;

    template <int width> __forceinline__ Pack<Element, width> read(const Axes &, long long) const
    {
        Pack<Element, width> pack;
#pragma unroll
        for (int lane = 0; lane < width; lane++)
            pack.items[lane] = value;
        return pack;
    }
};

template <typename Element> struct Dense {
    Element *first;

    template <int width>
    __forceinline__ Pack<Element, width> read(const Axes &, long long index) const
    {
        return load<width>(first, index);
    }

    template <int width>
    __forceinline__ void write(const Axes &, long long index, Pack<Element, width> pack) const
    {
        store<width>(first, index, pack);
    }
};

enum StridedAccess { packed, repeated, scattered };

template <typename Element, StridedAccess access> struct Strided {
    char *first;
    Index strides[rank > 0 ? rank : 1]; // in bytes

    // The compiler shares the divisions among all the operands.
    __forceinline__ Element *locate(const Axes &axes, UnsignedIndex index) const
    {
        char *element = first;
#pragma unroll
        for (int axis = rank - 1; axis > 0; axis--) {
            UnsignedIndex outer = divide(index, axes.inner[axis - 1]);
            element +=
                (long long)Index(index - outer * axes.inner[axis - 1].extent) * strides[axis];
            index = outer;
        }
        return reinterpret_cast<Element *>(element + (long long)Index(index) * strides[0]);
    }

    template <int width>
    __forceinline__ Pack<Element, width> read(const Axes &axes, long long index) const
    {
        if constexpr (access == packed) {
            return load<width>(locate(axes, index), 0);
        } else {
            Pack<Element, width> pack;
#pragma unroll
            for (int lane = 0; lane < width; lane++)
                pack.items[lane] = access == repeated && lane
                                       ? pack.items[0]
                                       : *locate(axes, UnsignedIndex(index) + lane);
            return pack;
        }
    }

    // A scattered output has packs of one element.
    template <int width>
    __forceinline__ void write(const Axes &axes, long long index, Pack<Element, width> pack) const
    {
        store<width>(locate(axes, index), 0, pack);
    }
};

template <typename Element> using Packed = Strided<Element, packed>;
template <typename Element> using Repeated = Strided<Element, repeated>;
template <typename Element> using Scattered = Strided<Element, scattered>;

#define GPULUA_AS_FIELD(Access, Element, name) Access<Element> name;
struct Operands {
    GPULUA_OPERANDS(GPULUA_AS_FIELD)
    Axes axes;
};

// The operands' values for `width` consecutive elements, of which `first` is the first's index.
#define GPULUA_AS_PACK(Access, Element, name) Pack<Element, width> name;
template <int width> struct Inputs {
    long long first;
    GPULUA_OPERANDS(GPULUA_AS_PACK)
};

#define GPULUA_AS_READ(Access, Element, name) , operands.name.read<width>(operands.axes, first)
template <int width> __forceinline__ Inputs<width> fetch(const Operands &operands, long long first)
{
    return { first GPULUA_OPERANDS(GPULUA_AS_READ) };
}

// dual.cuh has an overload that makes a plain number of a dual one.
template <typename Type> __forceinline__ Type settle(Type value)
{
    return value;
}

#define GPULUA_AS_SAMPLE(Access, Element, name) , Wide<Element>()
using Unsettled = decltype(gpulua_formula(0 GPULUA_OPERANDS(GPULUA_AS_SAMPLE)));
using Value = decltype(settle(Unsettled()));

#define GPULUA_AS_LANE(Access, Element, name) , widen(inputs.name.items[lane])
template <int width> __forceinline__ Value evaluate(const Inputs<width> &inputs, int lane)
{
    return settle(gpulua_formula(inputs.first + lane GPULUA_OPERANDS(GPULUA_AS_LANE)));
}

} // namespace gpulua
