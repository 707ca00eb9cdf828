// out[i] = formula, in the shape that suits the CPU device. A block takes a piece of one row, so
// all its threads share the work of finding that piece, and neighbouring threads take neighbouring
// elements. Arrays that are all dense count as one row.
#include "gpulua_maths/map.cuh"

namespace gpulua
{

constexpr int piece = GPULUA_PIECE;

// An operand's elements along a row, from some element on.
template <typename Element, StridedAccess access> struct Row {
    Element *first;
    Index stride; // in bytes

    __forceinline__ Element &operator[](int position) const
    {
        if constexpr (access == scattered)
            return *(Element *)((char *)first + (long long)position * stride);
        else
            return first[access == packed ? position : 0];
    }
};

template <typename Element> struct Constant {
    Element value;

    __forceinline__ Element operator[](int) const
    {
        return value;
    }
};

// Keeps the compiler from adding a thread's position to the parts of this address, which would make
// each thread compute what they can all share.
template <typename Element> __forceinline__ Element *opaque(Element *address)
{
    asm("" : "+l"(address));
    return address;
}

// Keeps the compiler from making a choice between two values into one load from either array, which
// would have to be checked thread by thread.
template <typename Element> __forceinline__ Element loaded(Element value)
{
    if constexpr (sizeof value <= 16) {
        unsigned words[(sizeof value + 3) / 4] = {};
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (unsigned word : words)
            asm volatile("" ::"r"(word));
    }
    return value;
}

template <typename Element>
__forceinline__ Constant<Element> row_at(const Number<Element> &number, const Axes &, long long)
{
    return { number.value };
}

template <typename Element>
__forceinline__ Row<Element, packed> row_at(const Dense<Element> &array, const Axes &,
                                            long long index)
{
    return { opaque(array.first + index) };
}

template <typename Element, StridedAccess access>
__forceinline__ Row<Element, access> row_at(const Strided<Element, access> &array, const Axes &axes,
                                            long long index)
{
    return { opaque(array.locate(axes, index)), array.strides[rank - 1] };
}

} // namespace gpulua

#define GPULUA_AS_ROW(Access, Element, name) \
    auto name = row_at(operands.name, operands.axes, start);
#define GPULUA_AS_ITEM(Access, Element, name) \
    ,                                         \
    {                                         \
        {                                     \
            loaded(name[position])            \
        }                                     \
    }

__global__ void map(long long count, gpulua::ValueType *, gpulua::Output out,
                    gpulua::Operands operands)
{
    using namespace gpulua;
    long long length = rank > 1 ? operands.axes.inner[rank > 1 ? rank - 2 : 0].extent : count;
    unsigned row = rank > 1 ? blockIdx.x / unsigned((length + piece - 1) / piece) : 0;
    long long begin =
        (long long)(blockIdx.x - row * unsigned((length + piece - 1) / piece)) * piece;
    long long start = row * length + begin;
    int size = int(min(length - begin, (long long)piece));

    GPULUA_OPERANDS(GPULUA_AS_ROW)
    auto results = row_at(out, operands.axes, start);
#pragma unroll 1
    for (int done = 0; done < size; done += blockDim.x) {
        int position = done + threadIdx.x;
        asm("" : "+r"(position)); // or each array would get an address of its own to advance
        if (done + int(blockDim.x) > size) {
            asm volatile(""); // keeps the branch, so that only the last turn tests each thread
            if (position >= size)
                return;
        }
        Inputs<1> inputs{ start + position GPULUA_OPERANDS(GPULUA_AS_ITEM) };
        Result result = result_of(inputs, 0);
        asm("" : "+r"(position)); // so that the store's address is worked out next to it
        results[position] = result;
    }
}
