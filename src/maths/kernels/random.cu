// Philox4x32-10 (Salmon et al., 2011), keyed by the seed and counted by position, so that every
// device draws the same bits. cuRAND's header for it takes a second to compile.
#include "gpulua_maths/elements.cuh"

namespace gpulua
{

using Result = GPULUA_RESULT;
using Draw = GPULUA_DRAW; // the bits that one element takes
using Bound = Choose<is_integer<Result>, unsigned long long, Wide<Result>>;
constexpr int draws = 16 / sizeof(Draw), draw_bits = 8 * sizeof(Draw);

__forceinline__ Pack<Draw, draws> philox(unsigned long long counter, unsigned long long seed)
{
    unsigned words[4] = { unsigned(counter), unsigned(counter >> 32), 0, 0 };
    unsigned key[2] = { unsigned(seed), unsigned(seed >> 32) };
#pragma unroll
    for (int round = 0; round < 10; round++, key[0] += 0x9E3779B9, key[1] += 0xBB67AE85) {
        unsigned long long first = 0xD2511F53ULL * words[0], second = 0xCD9E8D57ULL * words[2];
        words[0] = unsigned(second >> 32) ^ words[1] ^ key[0];
        words[1] = unsigned(second);
        words[2] = unsigned(first >> 32) ^ words[3] ^ key[1];
        words[3] = unsigned(first);
    }
    Pack<Draw, draws> pack;
#pragma unroll
    for (int lane = 0; lane < draws; lane++)
        pack.items[lane] =
            draw_bits == 64
                ? Draw((unsigned long long)words[lane % 2 * 2 + 1] << 32 | words[lane % 2 * 2])
                : Draw(words[lane * draw_bits / 32 % 4] >> lane * draw_bits % 32);
    return pack;
}

// Returns a value in [0, 1), made from as many bits as the type holds exactly.
template <typename Real, int precision> __forceinline__ Real fraction(Draw draw)
{
    return Real(draw >> (draw_bits - precision)) * (Real(1) / Real(1ULL << precision));
}

template <typename Type, typename Bits, typename Limit>
__forceinline__ Type uniform(Bits draw, Limit least, Limit most, Limit span)
{
    if constexpr (!is_integer<Type>) {
        Limit value = fma(fraction<Limit, GPULUA_PRECISION>(draw), span, least);
        if constexpr (is_same<Limit, double>) // min() of doubles is slow, as it handles NaN
            return value < most ? value : most;
        else
            return convert<Type>(min(value, most));
    } else if constexpr (draw_bits == 64) {
        return Type(least + (span ? __umul64hi(draw, span) : draw)); // a span of 0 is 2^64
    } else {
        return Type(least + (draw * span >> draw_bits));
    }
}

// Makes two normal values from two uniform ones, by the Box-Muller transform.
template <typename Type> __forceinline__ void normal(const Draw *from, Type *to)
{
    using Real = Wide<Type>;
    Real sine, cosine, radius;
    if constexpr (is_same<Real, double>) {
        radius = sqrt(-2 * log(1 - fraction<double, 53>(from[0])));
        sincospi(2 * fraction<double, 53>(from[1]), &sine, &cosine);
    } else {
        radius = sqrtf(-2 * logf(fmaf(float(from[0]), 0x1p-32F, 0x1p-33F)));
        sincospif(2 * fraction<float, 24>(from[1]), &sine, &cosine);
    }
    to[0] = convert<Type>(radius * cosine);
    to[1] = convert<Type>(radius * sine);
}

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    random(gpulua::Result *out, long long count, unsigned long long seed, gpulua::Bound least,
           gpulua::Bound most, gpulua::Bound span)
{
    using namespace gpulua;
#pragma unroll
    for (int pack = 0; pack < GPULUA_PACKS; pack++) {
        long long counter =
            ((long long)blockIdx.x * GPULUA_PACKS + pack) * block_threads + threadIdx.x;
        Pack<Draw, draws> bits = philox(counter, seed);
        Pack<Result, draws> values;
#pragma unroll
        for (int lane = 0; lane < draws; lane += GPULUA_IS_NORMAL ? 2 : 1) {
#if GPULUA_IS_NORMAL
            normal(bits.items + lane, values.items + lane);
#else
            values.items[lane] = uniform<Result>(bits.items[lane], least, most, span);
#endif
        }
        long long first = counter * draws;
        if (first + draws <= count) {
            store<draws>(out, first, values);
            continue;
        }
#pragma unroll
        for (int lane = 0; lane < draws; lane++)
            if (first + lane < count)
                out[first + lane] = values.items[lane];
    }
}
