// out[i] = formula. A thread has several packs in flight, which is what fills the memory bus.
#include "gpulua_maths/map.cuh"

namespace gpulua
{

template <int width>
__forceinline__ void put(const Output &out, const Axes &axes, const Inputs<width> &inputs)
{
    Pack<Result, width> results;
#pragma unroll
    for (int lane = 0; lane < width; lane++)
        results.items[lane] = result_of(inputs, lane);
    out.write(axes, inputs.first, results);
}

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    map(long long count, gpulua::ValueType *, gpulua::Output out, gpulua::Operands operands)
{
    using namespace gpulua;
    constexpr int stride = block_threads * pack_width, packs = GPULUA_PACKS;
    long long start = (long long)blockIdx.x * stride * packs;
    if (start + stride * packs > count) {
#pragma unroll 1
        for (long long index = start + threadIdx.x; index < count; index += block_threads)
            put(out, operands.axes, fetch<1>(operands, index));
        return;
    }
    start += threadIdx.x * pack_width;
    Inputs<pack_width> inputs[packs];
#pragma unroll
    for (int pack = 0; pack < packs; pack++)
        inputs[pack] = fetch<pack_width>(operands, start + pack * stride);
#pragma unroll
    for (int pack = 0; pack < packs; pack++)
        put(out, operands.axes, inputs[pack]);
}
