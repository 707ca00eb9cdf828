/* Rows as the widest vectors that this compilation may use. */
#ifndef GPULUA_INTERPRETER_VECTOR_VECTOR_H
#define GPULUA_INTERPRETER_VECTOR_VECTOR_H

#include "interpreter/run/warp.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __AVX2__
#define VECTOR_LANES 8
#define LANE_NUMBERS ((Vector){ 0, 1, 2, 3, 4, 5, 6, 7 })
#else
#define VECTOR_LANES 4
#define LANE_NUMBERS ((Vector){ 0, 1, 2, 3 })
#endif
#define VECTOR_MASK ((1U << VECTOR_LANES) - 1)

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Runs the next statement with `first` at the first lane of each vector of a row. */
#define FOR_EACH_VECTOR(first) \
    _Pragma("GCC unroll 8") for (uint32_t first = 0; first < LANES; first += VECTOR_LANES)

typedef uint32_t Vector __attribute__((vector_size(4 * VECTOR_LANES)));

static inline Vector vector_load(const void *from)
{
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

static inline void vector_store(void *to, Vector vector)
{
    memcpy(to, &vector, sizeof vector);
}

static inline Vector vector_of(uint32_t word)
{
    return (Vector){ 0 } + word;
}

/* The top bit of each lane. */
static inline uint32_t vector_signs(Vector vector)
{
#if defined(__AVX2__)
    return (uint32_t)_mm256_movemask_ps((__m256)vector);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_ps((__m128)vector);
#else
    Vector bits = vector >> 31 << LANE_NUMBERS;
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

static inline bool vector_equal(Vector a, Vector b)
{
    return vector_signs((Vector)(a == b)) == VECTOR_MASK;
}

/* The lanes in which a predicate is true. */
static inline uint32_t row_true_lanes(const Row *row)
{
    uint32_t lanes = 0;
    FOR_EACH_VECTOR (first)
        lanes |= vector_signs(vector_load(&row->lanes[first])) << first;
    return lanes;
}

static inline uint32_t row_lanes_equal(const Row *row, uint32_t word)
{
    uint32_t lanes = 0;
    FOR_EACH_VECTOR (first)
        lanes |= vector_signs((Vector)(vector_load(&row->lanes[first]) == word)) << first;
    return lanes;
}

static inline void vector_store_lanes(Row *row, uint32_t first, Vector vector, uint32_t lanes)
{
    Vector bits = vector_of(1U << first) << LANE_NUMBERS;
    Vector mask = (Vector)((bits & lanes) == bits);
    vector_store(&row->lanes[first], (vector & mask) | (vector_load(&row->lanes[first]) & ~mask));
}

static inline void row_copy_lanes(Row *to, const Row *from, uint32_t lanes)
{
    FOR_EACH_VECTOR (first)
        vector_store_lanes(to, first, vector_load(&from->lanes[first]), lanes);
}

static inline void row_fill_lanes(Row *row, uint32_t word, uint32_t lanes)
{
    FOR_EACH_VECTOR (first)
        vector_store_lanes(row, first, vector_of(word), lanes);
}

static inline void row_fill(Row *row, uint32_t word)
{
    FOR_EACH_VECTOR (first)
        vector_store(&row->lanes[first], vector_of(word));
}

/* Two rows. */
static inline void rows_fill_lanes(Row *rows, uint64_t value, uint32_t lanes)
{
    row_fill_lanes(&rows[0], (uint32_t)value, lanes);
    row_fill_lanes(&rows[1], (uint32_t)(value >> 32), lanes);
}

/* The lanes among these that have the same two rows as the first of them. */
static inline uint32_t rows_like_first(const Row *rows, uint32_t lanes)
{
    uint32_t lane = first_lane(lanes);
    return lanes & row_lanes_equal(&rows[0], rows[0].lanes[lane]) &
           row_lanes_equal(&rows[1], rows[1].lanes[lane]);
}

#endif
