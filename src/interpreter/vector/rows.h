/* Applies each arithmetic operation of operations.h to a warp's rows. For an operation NAME, this
 * defines row_NAME. For a vector operation, that function writes every lane. For a scalar one, it
 * writes only `lanes`. */
#pragma once

#include "interpreter/scalar.h"
#include "interpreter/vector/lockstep.h"

#define GET_NO(rows, lane) false
#define GET_U32(rows, lane) (rows)->lanes[lane]
#define GET_S32(rows, lane) (S32) GET_U32(rows, lane)
#define GET_F32(rows, lane) f32_of_bits(GET_U32(rows, lane))
#define GET_U64(rows, lane) read_wide(rows, lane)
#define GET_S64(rows, lane) (S64) read_wide(rows, lane)
#define GET_F64(rows, lane) f64_of_bits(read_wide(rows, lane))
#define GET_W(rows, lane) words((rows)[0].lanes[lane], (rows)[1].lanes[lane])

#define PUT_U32(rows, lane, value) ((rows)->lanes[lane] = (U32)(value))
#define PUT_S32 PUT_U32
#define PUT_F32(rows, lane, value) PUT_U32(rows, lane, canonical_bits(value))
#define PUT_U64(rows, lane, value) write_wide(rows, lane, (U64)(value))
#define PUT_S64 PUT_U64
#define PUT_F64(rows, lane, value) write_wide(rows, lane, bits_of_f64(value))
#define PUT_W(rows, lane, value) put_words(rows, lane, value)

static inline void put_words(LaneRow *rows, size_t lane, W value)
{
    rows[0].lanes[lane] = value.lo;
    rows[1].lanes[lane] = value.hi;
}

/* Defines value_NAME, the operation's expression, and lane_NAME, which applies it to one lane. */
#define AS_LANE_FUNCTION(name, R, A, B, C, value)                                               \
    static ALWAYS_INLINE R value_##name(UNUSED A a, UNUSED B b, UNUSED C c, UNUSED U32 n)       \
    {                                                                                           \
        return value;                                                                           \
    }                                                                                           \
    static ALWAYS_INLINE void lane_##name(LaneRow *out, Sources in, size_t lane)                \
    {                                                                                           \
        PUT_##R(                                                                                \
            out, lane,                                                                          \
            value_##name(GET_##A(in.a, lane), GET_##B(in.b, lane), GET_##C(in.c, lane), in.n)); \
    }

typedef struct {
    const LaneRow *a, *b, *c;
    U32 n;
} Sources;

/* When all operands are 64-bit numbers, rows are read two lanes at a time. Masks and shifts then
 * join the low and high words. Otherwise that takes shuffles, which cost several times as much as
 * the arithmetic. */
#define IS_NUMBER64(type) (OPERAND_##type >= OPERAND_U64)
#define IS_PAIRED(R, A, B, C)                                                 \
    (IS_NUMBER64(R) && IS_NUMBER64(A) && (IS_NUMBER64(B) || !TYPE_ROWS(B)) && \
     (IS_NUMBER64(C) || !TYPE_ROWS(C)))

typedef U64 __attribute__((may_alias)) Pair;
#define LOW_WORD ((U64)UINT32_MAX)
#define EVEN(low, high) (((low)&LOW_WORD) | (high) << 32)
#define ODD(low, high) ((low) >> 32 | ((high) & ~LOW_WORD))

/* These convert through a union, so that they compile for the types that are never paired too. */
#define AS_MEMBER(T) T as_##T;
typedef union {
    AS_MEMBER(U64)
    AS_MEMBER(S64)
    AS_MEMBER(F64) AS_MEMBER(W) AS_MEMBER(U32) AS_MEMBER(S32) AS_MEMBER(F32) AS_MEMBER(NO)
} AnyValue;
#define PAIR_OPERAND(T, rows, HALF)                                                            \
    (AnyValue){ TYPE_ROWS(T)                                                                   \
                    ? HALF(((const Pair *)&(rows)[0])[pair], ((const Pair *)&(rows)[1])[pair]) \
                    : 0 }                                                                      \
        .as_##T
#define PAIR_VALUE(name, R, A, B, C, HALF)                                                       \
    (AnyValue){ .as_##R = value_##name(PAIR_OPERAND(A, in.a, HALF), PAIR_OPERAND(B, in.b, HALF), \
                                       PAIR_OPERAND(C, in.c, HALF), in.n) }                      \
        .as_U64

#define AS_VECTOR_ROW(name, R, A, B, C, value)                                            \
    static ALWAYS_INLINE void row_##name(LaneRow *out, Sources in, UNUSED uint32_t lanes) \
    {                                                                                     \
        if (IS_PAIRED(R, A, B, C)) {                                                      \
            LANES_ARE_INDEPENDENT                                                         \
            for (size_t pair = 0; pair < LANES / 2; pair++) {                             \
                U64 even = PAIR_VALUE(name, R, A, B, C, EVEN),                            \
                    odd = PAIR_VALUE(name, R, A, B, C, ODD);                              \
                ((Pair *)&out[0])[pair] = EVEN(even, odd);                                \
                ((Pair *)&out[1])[pair] = ODD(even, odd);                                 \
            }                                                                             \
            return;                                                                       \
        }                                                                                 \
        LANES_ARE_INDEPENDENT                                                             \
        for (size_t lane = 0; lane < LANES; lane++)                                       \
            lane_##name(out, in, lane);                                                   \
    }

#define AS_SCALAR_ROW(name, ...)                                                   \
    static ALWAYS_INLINE void row_##name(LaneRow *out, Sources in, uint32_t lanes) \
    {                                                                              \
        FOR_EACH_BIT (lane, lanes)                                                 \
            lane_##name(out, in, lane);                                            \
    }

VECTOR_OPERATIONS(AS_LANE_FUNCTION)
SCALAR_OPERATIONS(AS_LANE_FUNCTION)
VECTOR_OPERATIONS(AS_VECTOR_ROW)
SCALAR_OPERATIONS(AS_SCALAR_ROW)

/* An operation for one warp or for several. */
typedef struct {
    WarpCursor to, a, b, c;
    size_t count;
    const uint32_t *lanes; /* for each warp */
    U32 n;
} Warps;

/* Runs a row function for each of the warps, or only once if the result is the common copy. */
#define FOR_EACH_WARP(row_function, warps)                                                  \
    for (const char *end = (char *)(warps).to.rows + (warps).to.stride * (warps).count;;) { \
        Sources in = { next_warp(&(warps).a), next_warp(&(warps).b), next_warp(&(warps).c), \
                       (warps).n };                                                         \
        row_function(next_warp(&(warps).to), in, *(warps).lanes++);                         \
        if ((char *)(warps).to.rows == end)                                                 \
            break;                                                                          \
    }

/* Each operation's code is large, as a row is several vectors. So only the quick and the common
 * ones have handlers of their own, for a warp and for lockstep. Each of the others has one
 * function, which those two kinds of handler share. */
#define HAS_OWN_HANDLERS(name, R, A)                                                  \
    (OP_##name == OP_ADD_F64 || OP_##name == OP_MUL_F64 || OP_##name == OP_FMA_F64 || \
     OP_##name == OP_MUL_WIDE_U || OP_##name == OP_MUL_WIDE_S ||                      \
     (OP_##name < FIRST_RARE_OPERATION && !IS_NUMBER64(R) && !IS_NUMBER64(A)))

/* Runs an operation that has no handlers of its own. */
void VARIANT(compute_for_warps)(Opcode code, const Warps *warps);
