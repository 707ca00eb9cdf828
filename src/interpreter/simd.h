/* Operations on rows, in the widest vectors that the including file is compiled for. A parameter or
 * result named `lanes` is a mask with a bit for each lane. */
#pragma once

#include "interpreter/kernel.h"

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX512DQ__)
#define VECTOR_LANES 16
#define LANE_NUMBERS ((Vector){ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 })
#elif defined(__AVX2__)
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
    _Pragma("GCC unroll 8") for (uint32_t first = 0; (first) < LANES; (first) += VECTOR_LANES)

/* A result may share rows with a source, but each lane touches only its own words. */
#ifdef __clang__
#define LANES_ARE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define LANES_ARE_INDEPENDENT _Pragma("GCC ivdep")
#endif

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

static inline Vector vector_spread(const uint32_t *word)
{
#if VECTOR_LANES == 8
    /* Broadcasts from memory, which compilers avoid when they also have the word in a register. */
    return (Vector)_mm256_broadcast_ss((const float *)word);
#else
    return vector_of(*word);
#endif
}

/* The top bit of each lane. */
static inline uint32_t vector_signs(Vector vector)
{
#if VECTOR_LANES == 16
    return _mm512_movepi32_mask((__m512i)vector);
#elif VECTOR_LANES == 8
    return (uint32_t)_mm256_movemask_ps((__m256)vector);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_ps((__m128)vector);
#elif defined(__aarch64__)
    return vaddvq_u32((uint32x4_t)(vector >> 31 << LANE_NUMBERS));
#else
    Vector bits = vector >> 31 << LANE_NUMBERS;
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

static inline bool vector_is_zero(Vector vector)
{
#if VECTOR_LANES == 16
    return !_mm512_test_epi32_mask((__m512i)vector, (__m512i)vector);
#elif VECTOR_LANES == 8
    return _mm256_testz_si256((__m256i)vector, (__m256i)vector);
#else
    return vector_signs((Vector)(vector == 0)) == VECTOR_MASK;
#endif
}

static inline uint32_t vector_lanes_equal(Vector vector, uint32_t word)
{
#if VECTOR_LANES == 16
    return _mm512_cmpeq_epi32_mask((__m512i)vector, (__m512i)vector_of(word));
#else
    return vector_signs((Vector)(vector == word));
#endif
}

/* The lanes in which a predicate is true. */
static inline uint32_t row_true_lanes(const LaneRow *row)
{
    uint32_t lanes = 0;
    FOR_EACH_VECTOR (first)
        lanes |= vector_signs(vector_load(&row->lanes[first])) << first;
    return lanes;
}

static inline bool row_is_all(const LaneRow *row, uint32_t word)
{
    Vector differences = { 0 };
    FOR_EACH_VECTOR (first)
        differences |= vector_load(&row->lanes[first]) ^ word;
    return vector_is_zero(differences);
}

static inline uint32_t row_lanes_equal(const LaneRow *row, uint32_t word)
{
    uint32_t lanes = 0;
    FOR_EACH_VECTOR (first)
        lanes |= vector_lanes_equal(vector_load(&row->lanes[first]), word) << first;
    return lanes;
}

/* Lane i takes the word at `words + offsets[i]`, which must lie within one vector from `words`. */
static inline Vector vector_pick(const char *words, Vector offsets)
{
#if VECTOR_LANES == 16
    return (Vector)_mm512_permutexvar_epi32((__m512i)(offsets / 4), (__m512i)vector_load(words));
#elif VECTOR_LANES == 8
    return (Vector)_mm256_permutevar8x32_epi32((__m256i)vector_load(words), (__m256i)(offsets / 4));
#else
    Vector all = vector_load(words);
    return (Vector){ all[offsets[0] / 4], all[offsets[1] / 4], all[offsets[2] / 4],
                     all[offsets[3] / 4] };
#endif
}

/* Takes `chosen` in those of `lanes` that the vector at `first` holds, and `other` elsewhere. */
static inline Vector vector_blend(Vector chosen, Vector other, uint32_t first, uint32_t lanes)
{
#if VECTOR_LANES == 16
    return (Vector)_mm512_mask_mov_epi32((__m512i)other, (__mmask16)(lanes >> first),
                                         (__m512i)chosen);
#elif VECTOR_LANES == 8
    Vector signs = vector_of(lanes) << (31 - first - LANE_NUMBERS);
    return (Vector)_mm256_blendv_ps((__m256)other, (__m256)chosen, (__m256)signs);
#else
    Vector bits = vector_of(1U << first) << LANE_NUMBERS;
    Vector mask = (Vector)((bits & lanes) == bits);
    return (chosen & mask) | (other & ~mask);
#endif
}

static inline void vector_store_lanes(LaneRow *row, uint32_t first, Vector vector, uint32_t lanes)
{
    Vector old = vector_load(&row->lanes[first]);
    vector_store(&row->lanes[first], vector_blend(vector, old, first, lanes));
}

/* Loads items of 1, 2 or 4 bytes that lie next to each other, and extends each with zeros. */
static ALWAYS_INLINE Vector vector_load_items(const void *from, uint32_t size)
{
    if (size == 4)
        return vector_load(from);
#if VECTOR_LANES == 16
    return (Vector)(size == 1 ? _mm512_cvtepu8_epi32(_mm_loadu_si128(from))
                              : _mm512_cvtepu16_epi32(_mm256_loadu_si256(from)));
#elif VECTOR_LANES == 8
    return (Vector)(size == 1 ? _mm256_cvtepu8_epi32(_mm_loadu_si64(from))
                              : _mm256_cvtepu16_epi32(_mm_loadu_si128(from)));
#else
    uint8_t bytes[VECTOR_LANES];
    uint16_t halves[VECTOR_LANES];
    memcpy(size == 1 ? (void *)bytes : halves, from, (size_t)size * VECTOR_LANES);
    return size == 1 ? (Vector){ bytes[0], bytes[1], bytes[2], bytes[3] }
                     : (Vector){ halves[0], halves[1], halves[2], halves[3] };
#endif
}

/* Stores the low 1, 2 or 4 bytes of each lane, next to each other. */
static ALWAYS_INLINE void vector_store_items(void *to, Vector vector, uint32_t size)
{
#if VECTOR_LANES == 16
    /* GCC would take several instructions. */
    if (size == 1) {
        _mm_storeu_si128(to, _mm512_cvtepi32_epi8((__m512i)vector));
        return;
    }
    if (size == 2) {
        _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)vector));
        return;
    }
#endif
    typedef uint8_t ByteVector __attribute__((vector_size(VECTOR_LANES)));
    typedef uint16_t HalfVector __attribute__((vector_size(2 * VECTOR_LANES)));
    ByteVector bytes = __builtin_convertvector(vector, ByteVector);
    HalfVector halves = __builtin_convertvector(vector, HalfVector);
    if (size == 1)
        memcpy(to, &bytes, sizeof bytes);
    else if (size == 2)
        memcpy(to, &halves, sizeof halves);
    else
        vector_store(to, vector);
}

/* Stores some of a vector's lanes. The other lanes' memory is neither read nor written. */
static ALWAYS_INLINE void vector_store_some(char *to, Vector vector, uint32_t lanes)
{
#if VECTOR_LANES == 16
    _mm512_mask_storeu_epi32(to, (__mmask16)lanes, (__m512i)vector);
#else
    for (; lanes; lanes &= lanes - 1) {
        uint32_t word = vector[first_lane(lanes)];
        memcpy(to + first_lane(lanes) * sizeof word, &word, sizeof word);
    }
#endif
}

static inline void row_copy(LaneRow *to, const LaneRow *from)
{
    FOR_EACH_VECTOR (first)
        vector_store(&to->lanes[first], vector_load(&from->lanes[first]));
}

/* Each lane takes the word of the lane that the low five bits of its partner name. */
static inline void row_shuffle(LaneRow *to, const LaneRow *from, const LaneRow *partners)
{
#if VECTOR_LANES == 16
    __m512i low = (__m512i)vector_load(from), high = (__m512i)vector_load(&from->lanes[16]);
    FOR_EACH_VECTOR (first) {
        __m512i lanes = (__m512i)vector_load(&partners->lanes[first]);
        vector_store(&to->lanes[first], (Vector)_mm512_permutex2var_epi32(low, lanes, high));
    }
#else
    for (size_t lane = 0; lane < LANES; lane++)
        to->lanes[lane] = from->lanes[partners->lanes[lane] % LANES];
#endif
}

static inline void row_copy_lanes(LaneRow *to, const LaneRow *from, uint32_t lanes)
{
    FOR_EACH_VECTOR (first)
        vector_store_lanes(to, first, vector_load(&from->lanes[first]), lanes);
}

static inline void row_fill_lanes(LaneRow *row, uint32_t word, uint32_t lanes)
{
    FOR_EACH_VECTOR (first)
        vector_store_lanes(row, first, vector_of(word), lanes);
}

static inline void row_fill(LaneRow *row, uint32_t word)
{
    FOR_EACH_VECTOR (first)
        vector_store(&row->lanes[first], vector_of(word));
}

/* Writes a 64-bit value to two rows. */
static inline void rows_fill_lanes(LaneRow *rows, uint64_t value, uint32_t lanes)
{
    row_fill_lanes(&rows[0], (uint32_t)value, lanes);
    row_fill_lanes(&rows[1], (uint32_t)(value >> 32), lanes);
}

/* Returns those of `lanes` whose 64-bit value equals that of the first of them. */
static inline uint32_t rows_like_first(const LaneRow *rows, uint32_t lanes)
{
    uint32_t lane = first_lane(lanes);
    return lanes & row_lanes_equal(&rows[0], rows[0].lanes[lane]) &
           row_lanes_equal(&rows[1], rows[1].lanes[lane]);
}

/* Whether each lane's word is `step` more than the last, with no signed or unsigned overflow. */
static ALWAYS_INLINE bool is_consecutive(const LaneRow *row, uint32_t step)
{
    Vector strays = { 0 }, start = vector_spread(row->lanes);
    FOR_EACH_VECTOR (first)
        strays |= (vector_load(&row->lanes[first]) - start) ^ (LANE_NUMBERS + first) * step;
    return vector_is_zero(strays) && (row->lanes[0] & INT32_MAX) <= INT32_MAX - (LANES - 1) * step;
}
