/* The handlers of branches, and of the arithmetic operations in the tables of operations.h. */
#include "interpreter/run/block.h"
#include "interpreter/vector/rows.h"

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

#define AS_HANDLER(name, ...)                                                 \
    static const Op *run_##name(Warp *warp, const Op *op)                     \
    {                                                                         \
        row_##name(staged_result(warp, op), sources_of(warp, op), ALL_LANES); \
        return keep_result(warp, op);                                         \
    }

#define AS_SHARED_FUNCTION(name, ...)              \
    static void compute_##name(const Warps *given) \
    {                                              \
        Warps warps = *given;                      \
        FOR_EACH_WARP(row_##name, warps)           \
    }

VECTOR_OPERATIONS(AS_HANDLER)
VECTOR_OPERATIONS(AS_SHARED_FUNCTION)
SCALAR_OPERATIONS(AS_SHARED_FUNCTION)

#define AS_SHARED_ENTRY(name, R, A, ...) \
    [OP_##name] = HAS_OWN_HANDLERS(name, R, A) ? NULL : compute_##name,

void VARIANT(compute_for_warps)(Opcode code, const Warps *warps)
{
    static void (*const functions[])(const Warps *) = { VECTOR_OPERATIONS(AS_SHARED_ENTRY)
                                                            SCALAR_OPERATIONS(AS_SHARED_ENTRY) };
    functions[code](warps);
}

static __attribute__((noinline)) void compute_shared(Warp *warp, const Op *op)
{
    Warps one = { .to.rows = staged_result(warp, op),
                  .a.rows = operand_rows(warp, op, SOURCE_A),
                  .b.rows = operand_rows(warp, op, SOURCE_B),
                  .c.rows = operand_rows(warp, op, SOURCE_C),
                  .lanes = &warp->active,
                  .n = (U32)op->immediate };
    VARIANT(compute_for_warps)(op->code, &one);
}

static const Op *run_shared(Warp *warp, const Op *op)
{
    compute_shared(warp, op);
    return keep_result(warp, op);
}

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
#define END_write(name)                                 \
    row_##name(staged_result(warp, op), in, ALL_LANES); \
    return keep_result(warp, op);
#define END_send(name)               \
    LaneRow out;                     \
    row_##name(&out, in, ALL_LANES); \
    return ((Receiver *)(AnyFunction *)op->then)(warp, op + 1, EACH_VECTOR(AS_ARGUMENT));
#define END_test(name)                                             \
    LaneRow out;                                                   \
    row_##name(&out, (Sources){ in.a, in.b, in.c, 0 }, ALL_LANES); \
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

#define AS_ENTRY(name, R, A, ...) [OP_##name] = HAS_OWN_HANDLERS(name, R, A) ? run_##name : NULL,

static Handler *plain_handler(const Op *op)
{
    static Handler *const handlers[OP_BRANCH_IF] = { VECTOR_OPERATIONS(AS_ENTRY) };
    return handlers[op->code] ? handlers[op->code] : run_shared;
}

const Op *VARIANT(run_unfused)(Warp *warp, const Op *op)
{
    return plain_handler(op)(warp, op);
}

typedef enum { ENDING_write, ENDING_send, ENDING_test } Ending;

/* A handler that passes or takes a row in registers, or that also does the next branch. */
typedef struct {
    uint16_t code;
    uint8_t ending, received;
    AnyFunction *handler;
} LinkedHandler;

#define NUMBER_a SOURCE_A
#define NUMBER_b SOURCE_B
#define NUMBER_c SOURCE_C
#define READING_ENTRY(name, end) { OP_##name, ENDING_##end, 0, (AnyFunction *)end##_##name },
#define RECEIVING_ENTRY(name, end, operand) \
    { OP_##name, ENDING_##end, NUMBER_##operand, (AnyFunction *)end##_##name##_##operand },
#define AS_TEST_ENTRY(name, count) READING_ENTRY(name, test)
#define AS_LINKED_ENTRIES(name, count) \
    READING_ENTRY(name, send)          \
    OPERANDS_##count(RECEIVING_ENTRY, name, write) OPERANDS_##count(RECEIVING_ENTRY, name, send)
#define AS_LINKED_TEST_ENTRIES(name, count) OPERANDS_##count(RECEIVING_ENTRY, name, test)

static Handler *linked_handler(const Op *op, Ending ending, int received)
{
    static const LinkedHandler table[] = { TESTS(AS_TEST_ENTRY) LINKED(AS_LINKED_ENTRIES)
                                               LINKED_TESTS(AS_LINKED_TEST_ENTRIES) };
    for (const LinkedHandler *row = table; row < table + COUNT_OF(table); row++)
        if (row->code == op->code && row->ending == ending && row->received == received)
            return (Handler *)row->handler;
    return NULL;
}

Handler *VARIANT(arithmetic_handler)(const Op *op, Linkage linkage)
{
    if (linkage.sends)
        return linked_handler(op, ENDING_send, linkage.received);
    if (linkage.may_fuse && is_branch(op + 1) && linked_handler(op, ENDING_test, 0))
        return linked_handler(op, ENDING_test, linkage.received);
    if (linkage.received)
        return linked_handler(op, ENDING_write, linkage.received);
    return is_branch(op) ? run_branch : op->code < OP_BRANCH_IF ? plain_handler(op) : NULL;
}
