/* The handlers of branches, and of the arithmetic operations in the tables of operations.h. */
#include "interpreter/run/block.h"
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

static ALWAYS_INLINE Sources sources_of(const Warp *warp, const Op *op)
{
    return (Sources){ operand_rows(warp, op, SOURCE_A), operand_rows(warp, op, SOURCE_B),
                      operand_rows(warp, op, SOURCE_C), (U32)op->immediate };
}

static ALWAYS_INLINE LaneRow *staged_result(const Warp *warp, const Op *op)
{
    return (LaneRow *)(warp->result_banks[op->banks[RESULT]] + op->offsets[RESULT]);
}

static __attribute__((noinline)) const Op *keep_active_lanes(Warp *warp, const Op *op)
{
    LaneRow *result = operand_rows(warp, op, RESULT);
    const LaneRow *staged = staged_result(warp, op);
    row_copy_lanes(&result[0], &staged[0], warp->active);
    if (op->rows[RESULT] > 1)
        row_copy_lanes(&result[1], &staged[1], warp->active);
    return go_on(warp, op);
}

static ALWAYS_INLINE const Op *keep_result(Warp *warp, const Op *op)
{
    return warp->inactive & op->kept_lanes ? keep_active_lanes(warp, op) : go_on(warp, op);
}

#define ROW_HANDLER(handler, row_function)                           \
    static const Op *handler(Warp *warp, const Op *op)               \
    {                                                                \
        row_function(staged_result(warp, op), sources_of(warp, op)); \
        return keep_result(warp, op);                                \
    }

#define AS_VECTOR_HANDLER(name, ...)                               \
    static ALWAYS_INLINE void row_##name(LaneRow *out, Sources in) \
    {                                                              \
        LANES_ARE_INDEPENDENT                                      \
        for (size_t lane = 0; lane < LANES; lane++)                \
            lane_##name(out, in, lane);                            \
    }                                                              \
    ROW_HANDLER(run_##name, row_##name)

#define AS_SCALAR_HANDLER(name, ...)                      \
    static const Op *run_##name(Warp *warp, const Op *op) \
    {                                                     \
        Sources in = sources_of(warp, op);                \
        LaneRow *out = operand_rows(warp, op, RESULT);    \
        FOR_EACH_BIT (lane, warp->active)                 \
            lane_##name(out, in, lane);                   \
        return op + 1;                                    \
    }

VECTOR_OPERATIONS(AS_LANE_FUNCTION)
SCALAR_OPERATIONS(AS_LANE_FUNCTION)
VECTOR_OPERATIONS(AS_VECTOR_HANDLER)
SCALAR_OPERATIONS(AS_SCALAR_HANDLER)

/* When all operands have 64 bits, rows are read two lanes at a time. Masks and shifts then join the
 * low and high words, in place of shuffles that would cost several times the arithmetic. */
#define PAIRED(X) \
    X(MUL64, U64, 2) X(ADD_F64, F64, 2) X(SUB_F64, F64, 2) X(MUL_F64, F64, 2) X(FMA_F64, F64, 3)

typedef U64 __attribute__((may_alias)) Pair;
#define LOW_WORD ((U64)UINT32_MAX)
#define EVEN(low, high) (((low)&LOW_WORD) | (high) << 32)
#define ODD(low, high) ((low) >> 32 | ((high) & ~LOW_WORD))
#define F64_OF f64_of_bits
#define F64_BITS bits_of_f64
#define U64_OF
#define U64_BITS

#define PAIR_OPERAND(T, rows, HALF) \
    T##_OF(HALF(((const Pair *)&(rows)[0])[pair], ((const Pair *)&(rows)[1])[pair]))
#define PAIR_VALUE(name, T, count, HALF)                                            \
    T##_BITS(value_##name(PAIR_OPERAND(T, in.a, HALF), PAIR_OPERAND(T, in.b, HALF), \
                          (count) > 2 ? PAIR_OPERAND(T, in.c, HALF) : 0, in.n))

#define AS_PAIRED_HANDLER(name, T, count)                                                       \
    static ALWAYS_INLINE void pairs_##name(LaneRow *out, Sources in)                            \
    {                                                                                           \
        LANES_ARE_INDEPENDENT                                                                   \
        for (size_t pair = 0; pair < LANES / 2; pair++) {                                       \
            U64 even = PAIR_VALUE(name, T, count, EVEN), odd = PAIR_VALUE(name, T, count, ODD); \
            ((Pair *)&out[0])[pair] = EVEN(even, odd);                                          \
            ((Pair *)&out[1])[pair] = ODD(even, odd);                                           \
        }                                                                                       \
    }                                                                                           \
    ROW_HANDLER(run_paired_##name, pairs_##name)

PAIRED(AS_PAIRED_HANDLER)

static ALWAYS_INLINE const Op *branch(Warp *warp, const Op *op, const LaneRow *predicate,
                                      uint32_t inverted)
{
    uint32_t taken = warp->active & (row_true_lanes(predicate) ^ inverted ^ op->inverted_lanes);
    if (!taken)
        return op + 1 < warp->limit ? go_on(warp, op) : op + 1;
    if (taken != warp->active)
        return warp_diverge(warp, op, taken);
    const Op *target = op + op->immediate;
    if (op->runs_target && target < warp->limit)
        return target->run(warp, target);
    return warp_go_to(warp, op, target);
}

static const Op *run_branch(Warp *warp, const Op *op)
{
    return branch(warp, op, operand_rows(warp, op, SOURCE_A), 0);
}

/* A row in registers: the parameters that hold it, and the arguments that pass a LaneRow. */
#if VECTOR_LANES == 16
#define EACH_VECTOR(X) X(0), X(1)
#elif VECTOR_LANES == 8
#define EACH_VECTOR(X) X(0), X(1), X(2), X(3)
#else
#define EACH_VECTOR(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)
#endif
#define AS_PARAMETER(i) Vector part##i
#define AS_ARGUMENT(i) vector_load(&out.lanes[(size_t)(i)*VECTOR_LANES])
#define AS_STORE(i) vector_store(&given.lanes[(size_t)(i)*VECTOR_LANES], part##i)

typedef const Op *Receiver(Warp *warp, const Op *op, EACH_VECTOR(AS_PARAMETER));

/* A cast through this type tells the compiler that the change of parameters is meant. */
typedef void AnyFunction(void);

/* The three ways in which a handler can end, once it has its sources in `in`. A test's immediate
 * inverts its result, which is cheaper to do on the mask of lanes. */
#define END_write(name)                      \
    row_##name(staged_result(warp, op), in); \
    return keep_result(warp, op);
#define END_send(name)    \
    LaneRow out;          \
    row_##name(&out, in); \
    return ((Receiver *)(AnyFunction *)op->then)(warp, op + 1, EACH_VECTOR(AS_ARGUMENT));
#define END_test(name)                                  \
    LaneRow out;                                        \
    row_##name(&out, (Sources){ in.a, in.b, in.c, 0 }); \
    return branch(warp, op + 1, &out, in.n);

#define READING_HANDLER(name, end)                          \
    static const Op *end##_##name(Warp *warp, const Op *op) \
    {                                                       \
        Sources in = sources_of(warp, op);                  \
        END_##end(name)                                     \
    }

#define RECEIVING_HANDLER(name, end, operand)                                                      \
    static const Op *end##_##name##_##operand(Warp *warp, const Op *op, EACH_VECTOR(AS_PARAMETER)) \
    {                                                                                              \
        LaneRow given;                                                                             \
        EACH_VECTOR(AS_STORE);                                                                     \
        Sources in = sources_of(warp, op);                                                         \
        in.operand = &given;                                                                       \
        END_##end(name)                                                                            \
    }

/* Each of these applies X to the first so many operands. */
#define OPERANDS_1(X, name, end) X(name, end, a)
#define OPERANDS_2(X, name, end) OPERANDS_1(X, name, end) X(name, end, b)
#define OPERANDS_3(X, name, end) OPERANDS_2(X, name, end) X(name, end, c)

/* These often compute a predicate only for the next branch, so they have handlers that do both. */
#define WORD_TESTS(X) \
    X(EQUAL, 2) X(LESS_U, 2) X(LESS_S, 2) X(LESS_F32, 2) X(AT_MOST_F32, 2) X(AND, 2) X(OR, 2)
#define TESTS(X) WORD_TESTS(X) X(LESS_U64, 2) X(LESS_S64, 2)

/* X(name, number of operands): the commonest operations on single rows, which send and receive.
 * They take long to compile, so the fallback for an x86-64 processor without AVX2 has none. */
/* clang-format off */
#ifdef GPULUA_HAS_AVX2_VARIANT
#define LINKED(X)
#define LINKED_TESTS(X)
#else
#define LINKED(X) \
    WORD_TESTS(X) X(XOR, 2) X(SELECT, 3) X(SHL_BY, 1) X(EXTRACT_U, 1) \
    X(ADD, 2) X(SUB, 2) X(MUL, 2) X(MAD, 3) X(MIN_S, 2) X(MAX_S, 2) \
    X(ADD_ANY_NAN, 2) X(SUB_ANY_NAN, 2) X(MUL_ANY_NAN, 2) X(FMA_ANY_NAN, 3) \
    X(ADD_F32, 2) X(MUL_F32, 2) X(FMA_F32, 3) X(DIV_F32, 2) X(SQRT_F32, 1) X(S32_TO_F32, 1)
#define LINKED_TESTS WORD_TESTS
#endif
/* clang-format on */

#define AS_TEST_HANDLER(name, count) READING_HANDLER(name, test)
#define AS_LINKED_HANDLERS(name, count) \
    READING_HANDLER(name, send)         \
    OPERANDS_##count(RECEIVING_HANDLER, name, write) OPERANDS_##count(RECEIVING_HANDLER, name, send)
#define AS_LINKED_TEST_HANDLERS(name, count) OPERANDS_##count(RECEIVING_HANDLER, name, test)

TESTS(AS_TEST_HANDLER)
LINKED(AS_LINKED_HANDLERS)
LINKED_TESTS(AS_LINKED_TEST_HANDLERS)

static bool is_branch(const Op *op)
{
    return operation_info[op->code].flow == FLOW_BRANCHES;
}

#define AS_ENTRY(name, ...) [OP_##name] = run_##name,
#define AS_PAIRED_ENTRY(name, ...) [OP_##name] = run_paired_##name,

static Handler *plain_handler(const Op *op)
{
    static Handler *const handlers[OP_COUNT] = { VECTOR_OPERATIONS(AS_ENTRY)
                                                     SCALAR_OPERATIONS(AS_ENTRY) };
    static Handler *const paired[OP_COUNT] = { PAIRED(AS_PAIRED_ENTRY) };
    return paired[op->code] ? paired[op->code] : handlers[op->code];
}

const Op *VARIANT(run_unfused)(Warp *warp, const Op *op)
{
    return plain_handler(op)(warp, op);
}

/* An operation's handlers for each ending, by the operand that they receive. */
typedef struct {
    AnyFunction *write[OPERAND_COUNT], *send[OPERAND_COUNT], *test[OPERAND_COUNT];
} LinkedHandlers;

#define NUMBER_a SOURCE_A
#define NUMBER_b SOURCE_B
#define NUMBER_c SOURCE_C
#define READING_ENTRY(name, end) [OP_##name].end[0] = (AnyFunction *)end##_##name,
#define RECEIVING_ENTRY(name, end, operand) \
    [OP_##name].end[NUMBER_##operand] = (AnyFunction *)end##_##name##_##operand,
#define AS_TEST_ENTRY(name, count) READING_ENTRY(name, test)
#define AS_LINKED_ENTRIES(name, count) \
    READING_ENTRY(name, send)          \
    OPERANDS_##count(RECEIVING_ENTRY, name, write) OPERANDS_##count(RECEIVING_ENTRY, name, send)
#define AS_LINKED_TEST_ENTRIES(name, count) OPERANDS_##count(RECEIVING_ENTRY, name, test)

Handler *VARIANT(arithmetic_handler)(const Op *op, Linkage linkage)
{
    static const LinkedHandlers table[OP_COUNT] = { TESTS(AS_TEST_ENTRY) LINKED(AS_LINKED_ENTRIES)
                                                        LINKED_TESTS(AS_LINKED_TEST_ENTRIES) };
    const LinkedHandlers *linked = &table[op->code];
    if (linkage.sends)
        return (Handler *)linked->send[linkage.received];
    if (linkage.may_fuse && linked->test[0] && is_branch(op + 1))
        return (Handler *)linked->test[linkage.received];
    if (linkage.received)
        return (Handler *)linked->write[linkage.received];
    return is_branch(op) ? run_branch : plain_handler(op);
}

#ifndef GPULUA_HAS_AVX2_VARIANT

/* Defines a LockstepHandler that runs `statement` for each warp, with `in`, `out` and `lanes`. If no
 * source differs between warps, it runs once, for the common copy. */
#define LOCKSTEP_HANDLER(handler, R, A, B, C, statement)                                  \
    static const LockstepOp *handler(Lockstep *state, const LockstepOp *op)               \
    {                                                                                     \
        if (lockstep_must_keep(state, op) || is_mixed(state, op, SOURCE_A, TYPE_ROWS(A)) ||    \
            is_mixed(state, op, SOURCE_B, TYPE_ROWS(B)) || is_mixed(state, op, SOURCE_C, TYPE_ROWS(C))) \
            return VARIANT(lockstep_compute_with_care)(state, op);                        \
        WarpCursor a = source_cursor(state, op, SOURCE_A, TYPE_ROWS(A));                  \
        WarpCursor b = source_cursor(state, op, SOURCE_B, TYPE_ROWS(B));                  \
        WarpCursor c = source_cursor(state, op, SOURCE_C, TYPE_ROWS(C));                  \
        WarpCursor to = result_cursor(state, op, TYPE_ROWS(R), a.stride | b.stride | c.stride); \
        UNUSED const uint32_t *lanes = running_lanes(state, to.stride);                   \
        const char *end = (char *)to.rows + to.stride * state->running_count;             \
        U32 n = op->immediate;                                                            \
        do {                                                                              \
            Sources in = { next_warp(&a), next_warp(&b), next_warp(&c), n };              \
            LaneRow *out = next_warp(&to);                                                \
            statement;                                                                    \
        } while ((char *)to.rows != end);                                                 \
        return lockstep_go_on(state, op);                                                 \
    }

#define AS_LOCKSTEP_VECTOR(name, R, A, B, C, value) \
    LOCKSTEP_HANDLER(lockstep_##name, R, A, B, C, row_##name(out, in))
#define AS_LOCKSTEP_SCALAR(name, R, A, B, C, value) \
    LOCKSTEP_HANDLER(lockstep_##name, R, A, B, C,   \
                     FOR_EACH_BIT (lane, *lanes++) lane_##name(out, in, lane))
#define THIRD_2(T) NO
#define THIRD_3(T) T
#define AS_LOCKSTEP_PAIRED(name, T, count) \
    LOCKSTEP_HANDLER(lockstep_paired_##name, T, T, T, THIRD_##count(T), pairs_##name(out, in))

VECTOR_OPERATIONS(AS_LOCKSTEP_VECTOR)
SCALAR_OPERATIONS(AS_LOCKSTEP_SCALAR)
PAIRED(AS_LOCKSTEP_PAIRED)

#define AS_LOCKSTEP_ENTRY(name, ...) [OP_##name] = lockstep_##name,
#define AS_LOCKSTEP_PAIRED_CASE(name, ...) \
    case OP_##name:                        \
        return lockstep_paired_##name;

LockstepHandler *VARIANT(lockstep_arithmetic)(const Op *op)
{
    static LockstepHandler *const handlers[OP_COUNT] = { VECTOR_OPERATIONS(AS_LOCKSTEP_ENTRY)
                                                             SCALAR_OPERATIONS(AS_LOCKSTEP_ENTRY) };
    switch (op->code) {
        PAIRED(AS_LOCKSTEP_PAIRED_CASE)
    default:
        return handlers[op->code];
    }
}

#endif
