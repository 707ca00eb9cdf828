/* The interpreter's own instruction set.
 *
 * PTX has thousands of combinations of opcode, type and modifier. The translator expresses each
 * with a few of the operations below, so that `.ftz`, `.sat` or a rounding mode is implemented
 * once.
 *
 * An operand is one row of 32-bit words, a word for each lane, or two rows for 64 bits (low, then
 * high). A predicate is a word of all ones or all zeros. A narrower value lies in the low bits of a
 * word, whose other bits are undefined. */
#pragma once

#include <stdbool.h>

#define UNUSED __attribute__((unused))

/* X(name, result type, types of a, b and c, value). `n` is the operation's immediate, and the
 * functions are in scalar.h. Type W is 64 bits kept as two words, which vectorises better than U64.
 * These are computed for all lanes, active or not, so none may trap, even on division by zero. */
/* clang-format off */
#define VECTOR_OPERATIONS(X) \
    X(MOVE,             U32, U32, NO,  NO,  a) \
    X(MOVE64,           W,   W,   NO,  NO,  a) \
    X(JOIN,             W,   U32, U32, NO,  words(a, b)) \
    X(SIGN_EXTEND,      W,   S32, NO,  NO,  words(a, a >> 31)) \
    X(EXTRACT_U,        U32, U32, NO,  NO,  a << FIELD_ABOVE(n) >> FIELD_OUTSIDE(n)) \
    X(EXTRACT_S,        S32, U32, NO,  NO,  (S32)(a << FIELD_ABOVE(n)) >> FIELD_OUTSIDE(n)) \
    X(INSERT,           U32, U32, U32, NO,  insert_field(a, b, n)) \
    X(SELECT,           U32, U32, U32, U32, choose(a, b, c)) \
    X(SELECT64,         W,   W,   W,   U32, words(choose(a.lo, b.lo, c), choose(a.hi, b.hi, c))) \
    X(AND,              U32, U32, U32, NO,  a & b) \
    X(AND64,            W,   W,   W,   NO,  words(a.lo & b.lo, a.hi & b.hi)) \
    X(OR,               U32, U32, U32, NO,  a | b) \
    X(OR64,             W,   W,   W,   NO,  words(a.lo | b.lo, a.hi | b.hi)) \
    X(XOR,              U32, U32, U32, NO,  a ^ b) \
    X(XOR64,            W,   W,   W,   NO,  words(a.lo ^ b.lo, a.hi ^ b.hi)) \
    X(SHL,              U32, U32, U32, NO,  b < 32 ? a << (b & 31) : 0) \
    X(SHL_BY,           U32, U32, NO,  NO,  a << n) \
    X(SHL64,            U64, U64, U32, NO,  b < 64 ? a << (b & 63) : 0) \
    X(SHL64_BY,         W,   W,   NO,  NO,  words(a.lo << n, a.hi << n | a.lo >> (32 - n))) \
    X(SHL_WIDE_U,       W,   U32, NO,  NO,  words(a << n, a >> (32 - n))) \
    X(SHL_WIDE_S,       W,   S32, NO,  NO,  words((U32)a << n, a >> (32 - n))) \
    X(SHR_U,            U32, U32, U32, NO,  b < 32 ? a >> (b & 31) : 0) \
    X(SHR_S,            S32, S32, U32, NO,  a >> MIN(b, 31)) \
    X(SHR_U64,          U64, U64, U32, NO,  b < 64 ? a >> (b & 63) : 0) \
    X(SHR_S64,          S64, S64, U32, NO,  a >> MIN(b, 63)) \
    X(ADD,              U32, U32, U32, NO,  a + b) \
    X(ADD64,            W,   W,   W,   NO,  add_words(a, b)) \
    X(INDEX_U,          W,   W,   U32, NO,  add_words(a, words(b << n, b >> 1 >> (31 - n)))) \
    X(INDEX_S,          W,   W,   S32, NO,  add_words(a, words((U32)b << n, b >> 1 >> (31 - n)))) \
    X(SUB,              U32, U32, U32, NO,  a - b) \
    X(SUB64,            W,   W,   W,   NO,  words(a.lo - b.lo, a.hi - b.hi - (a.lo < b.lo))) \
    X(MUL,              U32, U32, U32, NO,  a * b) \
    X(MUL64,            U64, U64, U64, NO,  a * b) \
    X(MUL_WIDE_U,       U64, U32, U32, NO,  (U64)a * b) \
    X(MUL_WIDE_S,       S64, S32, S32, NO,  (S64)a * b) \
    X(MAD,              U32, U32, U32, U32, a * b + c) \
    X(MIN_U,            U32, U32, U32, NO,  MIN(a, b)) \
    X(MIN_S,            S32, S32, S32, NO,  MIN(a, b)) \
    X(MIN_U64,          U64, U64, U64, NO,  MIN(a, b)) \
    X(MIN_S64,          S64, S64, S64, NO,  MIN(a, b)) \
    X(MAX_U,            U32, U32, U32, NO,  MAX(a, b)) \
    X(MAX_S,            S32, S32, S32, NO,  MAX(a, b)) \
    X(MAX_U64,          U64, U64, U64, NO,  MAX(a, b)) \
    X(MAX_S64,          S64, S64, S64, NO,  MAX(a, b)) \
    X(EQUAL,            U32, U32, U32, NO,  all(a == b) ^ n) \
    X(EQUAL64,          U32, W,   W,   NO,  all(!((a.lo ^ b.lo) | (a.hi ^ b.hi))) ^ n) \
    X(LESS_U,           U32, U32, U32, NO,  all(a < b) ^ n) \
    X(LESS_S,           U32, S32, S32, NO,  all(a < b) ^ n) \
    X(LESS_U64,         U32, W,   W,   NO,  less_words(a, b, a.hi < b.hi) ^ n) \
    X(LESS_S64,         U32, W,   W,   NO,  less_words(a, b, (S32)a.hi < (S32)b.hi) ^ n) \
    FLOAT_OPERATIONS(X, F32, f) \
    FLOAT_OPERATIONS(X, F64, ) \
    X(ADD_ANY_NAN,      U32, F32, F32, NO,  bits_of_f32(a + b)) \
    X(SUB_ANY_NAN,      U32, F32, F32, NO,  bits_of_f32(a - b)) \
    X(MUL_ANY_NAN,      U32, F32, F32, NO,  bits_of_f32(a * b)) \
    X(FMA_ANY_NAN,      U32, F32, F32, F32, bits_of_f32(fmaf(a, b, c))) \
    X(MIN_OR_NAN,       F32, F32, F32, NO,  isunordered(a, b) ? NAN : lesser_F32(a, b)) \
    X(MAX_OR_NAN,       F32, F32, F32, NO,  isunordered(a, b) ? NAN : greater_F32(a, b)) \
    X(FLUSH_F32,        U32, U32, NO,  NO,  flush_f32(a)) \
    X(F16_TO_F32,       F32, U32, NO,  NO,  widen_f16(a)) \
    X(F32_TO_F64,       F64, F32, NO,  NO,  a) \
    X(F64_TO_F32,       U32, F64, NO,  NO,  bits_of_f32((F32)a)) \
    X(F32_TO_S32,       S32, F32, NO,  NO,  f32_to_s32(a)) \
    X(F64_TO_S64,       S64, F64, NO,  NO,  f64_to_s64(a)) \
    X(S64_TO_F32,       F32, S64, NO,  NO,  (F32)a) \
    X(S64_TO_F64,       F64, S64, NO,  NO,  (F64)a) \
    X(F64_TO_S32,       S32, F64, NO,  NO,  f64_to_s32(a)) \
    X(S32_TO_F32,       F32, S32, NO,  NO,  (F32)a) \
    X(S32_TO_F64,       F64, S32, NO,  NO,  a) \
    X(U32_TO_F32,       F32, U32, NO,  NO,  fabsf((F32)a)) \
    X(U32_TO_F64,       F64, U32, NO,  NO,  fabs((F64)a)) \
    X(PERMUTE,          U32, U32, U32, U32, permute_bytes(a, b, c)) \
    X(FUNNEL_RIGHT,     U32, U32, U32, U32, c < 32 ? a >> (c & 31) | b << 1 << (~c & 31) : b) \
    X(DIV_U,            U32, U32, U32, NO,  divide_u32(a, b)) \
    X(DIV_S,            U32, S32, S32, NO,  divide_s32(a, b)) \
    X(REM_U,            U32, U32, U32, NO,  (a - divide_u32(a, b) * b) | all(!b)) \
    X(REM_S,            U32, S32, S32, NO,  ((U32)a - divide_s32(a, b) * (U32)b) | all(!b)) \
    X(FLUSH_F16,        U32, U32, NO,  NO,  a & 0x7c00 ? a : a & 0x8000) \
    X(FLUSH_F64,        W,   W,   NO,  NO,  flush_f64(a)) \
    X(DIV_APPROX,       F32, F32, F32, NO,  a / (fabsf(b) > 0x1p126F ? b * INFINITY : b)) \
    X(F32_TO_F16,       U32, U32, NO,  NO,  narrow_to_f16(a, n)) \
    X(F32_TO_BF16,      U32, U32, NO,  NO,  shorten_f32(a, 16, n) >> 16) \
    X(F32_TO_TF32,      U32, U32, NO,  NO,  shorten_f32(a, 13, n)) \
    X(F32_TO_U32,       U32, F32, NO,  NO,  f32_to_u32(a)) \
    X(EXP2,             F32, F32, NO,  NO,  approximate_exp2(a))

/* From here to the end of that table, operations are slow or seldom used. */
#define FIRST_RARE_OPERATION OP_PERMUTE

#define FLOAT_OPERATIONS(X, F, f) \
    X(ADD_##F,          F,    F, F,  NO, a + b) \
    X(SUB_##F,          F,    F, F,  NO, a - b) \
    X(MUL_##F,          F,    F, F,  NO, a * b) \
    X(DIV_##F,          F,    F, F,  NO, a / b) \
    X(FMA_##F,          F,    F, F,  F,  fma##f(a, b, c)) \
    X(SQRT_##F,         F,    F, NO, NO, sqrt##f(a)) \
    X(MIN_##F,          F,    F, F,  NO, minimum_##F(a, b)) \
    X(MAX_##F,          F,    F, F,  NO, maximum_##F(a, b)) \
    X(SATURATE_##F,     F,    F, NO, NO, a > 0 ? MIN(a, 1) : 0) \
    X(NEAREST_##F,      F,    F, NO, NO, nearbyint##f(a)) \
    X(TRUNCATE_##F,     F,    F, NO, NO, trunc##f(a)) \
    X(FLOOR_##F,        F,    F, NO, NO, floor##f(a)) \
    X(CEIL_##F,         F,    F, NO, NO, ceil##f(a)) \
    X(EQUAL_##F,        U32,  F, F,  NO, all(a == b) ^ n) \
    X(LESS_##F,         U32,  F, F,  NO, all(a < b) ^ n) \
    X(AT_MOST_##F,      U32,  F, F,  NO, all(a <= b) ^ n) \
    X(DIFFERENT_##F,    U32,  F, F,  NO, (all(a < b) | all(a > b)) ^ n) \
    X(UNORDERED_##F,    U32,  F, F,  NO, all(isunordered(a, b)) ^ n)

/* Operations with the same columns, which are computed for one active lane at a time. */
#define SCALAR_OPERATIONS(X) \
    X(MUL_HIGH_U64,     U64, U64, U64, NO,  (U64)((U128)a * b >> 64)) \
    X(MUL_HIGH_S64,     S64, S64, S64, NO,  (S64)((S128)a * b >> 64)) \
    X(DIV_U64,          U64, U64, U64, NO,  b ? a / b : UINT64_MAX) \
    X(DIV_S64,          U64, S64, S64, NO,  b == -1 ? -(U64)a : (U64)(b ? a / b : -1)) \
    X(REM_U64,          U64, U64, U64, NO,  b ? a % b : UINT64_MAX) \
    X(REM_S64,          S64, S64, S64, NO,  b == -1 ? 0 : b ? a % b : -1) \
    X(COUNT_ONES,       U32, U32, NO,  NO,  __builtin_popcount(a)) \
    X(HIGHEST_ONE,      S32, U64, NO,  NO,  a ? 63 - __builtin_clzll(a) : -1) \
    X(NTH_ONE,          U32, U32, U32, S32, nth_one(a, b, c)) \
    X(REVERSE,          U32, U32, NO,  NO,  reverse_bits(a)) \
    X(FIELD_U,          U64, U64, U32, U32, field_unsigned(a, b & 0xff, c & 0xff)) \
    X(FIELD_S,          S64, S64, U32, U32, field_signed(a, b & 0xff, c & 0xff)) \
    X(SIN,              F32, F32, NO,  NO,  sinf(a)) \
    X(COS,              F32, F32, NO,  NO,  cosf(a)) \
    X(TANH,             F32, F32, NO,  NO,  tanhf(a)) \
    X(LOG2,             F32, F32, NO,  NO,  log2f(a)) \
    X(FMA_TO_ODD,       F32, F32, F32, F32, fma_to_odd(a, b, c)) \
    X(F64_TO_ODD_F32,   F32, F64, NO,  NO,  narrow_to_odd(a, 0)) \
    X(F64_TO_U64,       U64, F64, NO,  NO,  f64_to_u64(a)) \
    X(U64_TO_F32,       F32, U64, NO,  NO,  fabsf((F32)a)) \
    X(U64_TO_F64,       F64, U64, NO,  NO,  fabs((F64)a))

/* Conditional branches. Operand a is the predicate. */
#define BRANCH_OPERATIONS(X) X(BRANCH_IF, ) X(BRANCH_UNLESS, )

/* X(name, handler, flow, rows of the result, a, b and c). The comment on each handler describes its
 * operands. A memory access may have more rows, as its size requires. */
#define WARP_OPERATIONS(X) \
    X(JUMP,          run_jump,          JUMPS,    0, 0, 0, 0) \
    X(CALL,          run_call,          PAUSES,   0, 2, 1, 0) \
    X(RETURN,        run_return,        ENDS,     0, 0, 0, 0) \
    X(EXIT,          run_exit,          ENDS,     0, 0, 0, 0) \
    X(TRAP,          run_trap,          ENDS,     0, 0, 0, 0) \
    X(BARRIER,       run_barrier,       PAUSES,   0, 1, 1, 1) \
    X(SYNC_THREADS,  run_sync_threads,  PAUSES,   0, 1, 1, 1) \
    X(COLLECTIVE,    run_collective,    PAUSES,   0, 1, 1, 1) \
    X(LOAD,          run_load,          GOES_ON,  1, 1, 0, 0) \
    X(STORE,         run_store,         GOES_ON,  0, 1, 1, 0) \
    X(ATOMIC,        run_atomic,        GOES_ON,  1, 1, 1, 1) \
    X(MMA,           run_mma,           GOES_ON,  1, 1, 1, 1) \
    X(ARRIVE,        run_arrive,        GOES_ON,  2, 1, 2, 1) \
    X(TEST_PHASE,    run_test_phase,    GOES_ON,  1, 1, 2, 1) \
    X(COPIES_COMMIT, run_copies_commit, GOES_ON,  0, 0, 0, 0) \
    X(COPIES_WAIT,   run_copies_wait,   GOES_ON,  0, 1, 0, 0) \
    X(FAULT_IF,      run_fault_if,      GOES_ON,  0, 1, 0, 0) \
    X(TEXTURE,       run_texture,       GOES_ON,  4, 1, 2, 0) \
    X(SURFACE_LOAD,  run_surface,       GOES_ON,  1, 1, 2, 0) \
    X(SURFACE_STORE, run_surface,       GOES_ON,  0, 1, 2, 1) \
    X(FENCE,         run_fence,         GOES_ON,  0, 0, 0, 0) \
    X(IS_READ_ONLY,  run_is_read_only,  GOES_ON,  1, 2, 0, 0) \
    X(LOCAL_ADDRESS, run_local_address, GOES_ON,  2, 2, 1, 0) \
    X(ALLOCA,        run_alloca,        GOES_ON,  3, 2, 1, 0) \
    X(FORGET,        run_forget,        GOES_ON,  0, 1, 0, 0) \
    X(UNSET,         run_unset,         GOES_ON,  1, 0, 0, 0) \
    X(SAME_BARRIER,  run_same_barrier,  GOES_ON,  0, 0, 0, 0) \
    X(ROUNDING,      run_rounding,      GOES_ON,  0, 0, 0, 0) \
    X(ACTIVE_MASK,   run_active_mask,   GOES_ON,  1, 0, 0, 0) \
    X(CLOCK,         run_clock,         GOES_ON,  2, 0, 0, 0) \
    X(SLEEP,         run_sleep,         GOES_ON,  0, 0, 0, 0) \
    X(PRINT,         run_print,         GOES_ON,  1, 4, 0, 0) \
    X(ASSERT,        run_assert,        GOES_ON,  0, 2, 0, 0) \
    X(MALLOC,        run_malloc,        GOES_ON,  2, 2, 0, 0) \
    X(FREE,          run_free,          GOES_ON,  0, 2, 0, 0)
/* clang-format on */

#define AS_ENUM(name, ...) OP_##name,
typedef enum {
    VECTOR_OPERATIONS(AS_ENUM) SCALAR_OPERATIONS(AS_ENUM) BRANCH_OPERATIONS(AS_ENUM)
        WARP_OPERATIONS(AS_ENUM) OP_LABEL,
    OP_COUNT,
} Opcode;
#undef AS_ENUM

typedef enum {
    FLOW_GOES_ON,
    FLOW_PAUSES, /* other lanes may run before these reach the next operation */
    FLOW_BRANCHES,
    FLOW_JUMPS,
    FLOW_ENDS,
} Flow;

enum { RESULT, SOURCE_A, SOURCE_B, SOURCE_C, OPERAND_COUNT };

/* The types in the tables of operations, and how many rows each takes. */
enum {
    OPERAND_NO,
    OPERAND_U32,
    OPERAND_S32,
    OPERAND_F32,
    OPERAND_W,
    OPERAND_U64,
    OPERAND_S64,
    OPERAND_F64
};
#define TYPE_ROWS(type) ((OPERAND_##type > OPERAND_NO) + (OPERAND_##type >= OPERAND_W))

typedef struct {
    unsigned char rows[OPERAND_COUNT];
    Flow flow;
    bool reads_f32;
} OperationInfo;

extern const OperationInfo operation_info[OP_COUNT];

/* The immediate of EXTRACT and INSERT: how many bits lie above the field, and how many outside. */
#define FIELD(first_bit, width) ((32 - (first_bit) - (width)) | (32 - (width)) << 5)
#define FIELD_ABOVE(n) ((n) % 32)
#define FIELD_OUTSIDE(n) ((n) / 32)

typedef enum { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY } Rounding;

typedef enum { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_COUNT_VOTES } BarrierKind;

/* The immediate of FENCE. */
typedef enum { FENCE_BLOCK, FENCE_DEVICE } FenceScope;

/* The immediate of FAULT_IF: which rule the kernel has broken. */
typedef enum {
    MISUSE_PARTIAL_WARP,
    MISUSE_MATRIX_ALIGNMENT,
    MISUSE_NOT_SHARED,
    MISUSE_COPY_ALIGNMENT,
    MISUSE_COPY_SIZE,
    MISUSE_MBARRIER_COUNT,
    MISUSE_DIVISION,
    MISUSE_NOT_FINITE,
} Misuse;

/* The immediate of a texture or surface operation. Its mode is a TextureRead or a Boundary. */
#define IMAGE_ACCESS(rank, mode) ((rank) | (mode) << 2)
#define IMAGE_RANK(n) ((unsigned)(n) % 4)
#define IMAGE_MODE(n) ((unsigned)(n) / 4)

/* TEXTURE_GATHER + i gathers channel i. */
typedef enum { TEXTURE_SAMPLE, TEXTURE_FETCH, TEXTURE_GATHER } TextureRead;
typedef enum { BOUNDARY_TRAP, BOUNDARY_CLAMP, BOUNDARY_ZERO } Boundary;

/* What atomics and redux do with two values. */
typedef enum {
    COMBINE_ADD,
    COMBINE_MIN,
    COMBINE_MAX,
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_XOR,
    COMBINE_INCREMENT,
    COMBINE_DECREMENT,
    COMBINE_EXCHANGE,
    COMBINE_COMPARE_AND_SWAP,
} Combiner;

/* A collective exchanges values between lanes. Each lane gives an offer, which is its value, and a
 * detail, whose meaning is noted for each kind. */
typedef enum {
    COLLECTIVE_SYNC,    /* its detail is 1 before a matrix instruction, and 0 for __syncwarp() */
    COLLECTIVE_SHUFFLE, /* the lane to read */
    COLLECTIVE_BALLOT,
    COLLECTIVE_MATCH,  /* the offer's high word */
    COLLECTIVE_REDUCE, /* a REDUCTION */
} CollectiveKind;

#define REDUCTION(combiner, type) ((combiner) | (type) << 8)
#define REDUCTION_COMBINER(reduction) ((Combiner)((reduction) % 256))
#define REDUCTION_TYPE(reduction) ((PtxType)((reduction) / 256))
