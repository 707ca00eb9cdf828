// Accumulators that keep more digits than C++'s own types.
#pragma once

#include "gpulua_maths/arithmetic.cuh"

namespace gpulua
{

// A sum of floats, beside the sum of its rounding errors. The two have about the digits of a
// double, which most GeForce cards add at 1/64 of the rate of a float. They lack its range, so a
// sum that is not is_valid() must be added again in doubles.
struct FloatSum {
    float sum = 0, error = 0;

    // Knuth's two-sum. The intrinsics keep the compiler from fusing a product into its steps.
    __forceinline__ void add(float term)
    {
        float next = __fadd_rn(sum, term), of_term = next - sum;
        error += (sum - (next - of_term)) + __fadd_rn(term, -of_term);
        sum = next;
    }

    __forceinline__ void add(Product term)
    {
        constexpr float least_exact = 0x1p-100F; // below it, a product's error underflows
        float product = __fmul_rn(term.x, term.y);
        bool underflows = (fabsf(product) < least_exact) & (term.x != 0) & (term.y != 0);
        add(product);
        error += underflows ? NAN : fmaf(term.x, term.y, -product);
    }

    // Moves what it can of the error into the sum. Done every few terms, this keeps the error small
    // enough to be added to accurately.
    __forceinline__ void normalise()
    {
        float next = sum + error;
        error -= next - sum;
        sum = next;
    }

    // An overflow, an infinity and a NaN each leave the error NaN or infinite.
    __forceinline__ bool is_valid() const
    {
        return isfinite(error);
    }

    __forceinline__ explicit operator double() const
    {
        return double(sum) + double(error);
    }
};

// A sum of 64-bit integers in 128 bits, for their mean.
struct LongSum {
    unsigned long long low;
    long long high;

    LongSum() = default;
    __forceinline__ LongSum(unsigned long long low, long long high) : low(low), high(high)
    {
    }
    template <typename Integer>
    __forceinline__ explicit LongSum(Integer term) : LongSum(term, term < Integer(0) ? -1 : 0)
    {
    }

    __forceinline__ LongSum operator+(LongSum other) const
    {
        return { low + other.low, high + other.high + (low + other.low < low) };
    }

    // With `low` taken as signed, a small negative sum has no high part to cancel against.
    __forceinline__ explicit operator double() const
    {
        return double(high + (long long)(low >> 63)) * 0x1p64 + double((long long)low);
    }
};

// What a variance needs of some numbers. Their mean is kept as its distance from one of them, the
// origin, so that numbers which are close together lose no digits however large they are.
struct Moments {
    double count, origin, mean;
    double squares; // the sum of the squared distances from the mean

    // Chan, Golub and LeVeque's formula.
    __forceinline__ Moments operator+(Moments other) const
    {
        if (count == 0 || other.count == 0)
            return count == 0 ? other : *this;
        double gap = (other.origin - origin) + (other.mean - mean);
        double share = other.count / (count + other.count);
        return { count + other.count, origin, mean + gap * share,
                 squares + other.squares + gap * gap * (count * share) };
    }
};

// Gathers one thread's Moments, with no division for each number.
struct RunningMoments {
    double origin, sum = 0, squares = 0;

    template <typename Term> __forceinline__ void start(Term first)
    {
        origin = double(first);
    }

    __forceinline__ void add(double term)
    {
        double distance = term - origin;
        sum += distance;
        squares = fma(distance, distance, squares);
    }

    __forceinline__ Moments finish(double count) const
    {
        double mean = sum / count,
               spread = isinf(squares) && isfinite(sum) ? squares : squares - sum * mean;
        return { count, origin, mean, spread < 0 ? 0 : spread };
    }
};

template <typename Total> __forceinline__ Total shuffle_xor(Total total, int distance)
{
    if constexpr (is_number<Total>) {
        return __shfl_xor_sync(~0U, total, distance);
    } else {
        long long words[sizeof(Total) / 8];
        memcpy(words, &total, sizeof total);
#pragma unroll
        for (long long &word : words)
            word = __shfl_xor_sync(~0U, word, distance);
        memcpy(&total, words, sizeof total);
        return total;
    }
}

} // namespace gpulua
