/* Whole-array operations. Each runs a kernel that is generated for the dtypes in hand, and cached.
 *
 * Callers have checked that the arrays agree in device and shape, and that their dtypes are
 * numeric. The functions borrow their arguments, and queue their work without waiting unless they
 * say otherwise. On failure they return false and fill `err`. */
#pragma once

#include "core/memory/array.h"

#define MATHS_MAX_OPERANDS 64

/* The generated kernels of one Lua state. A zeroed cache is empty. */
typedef struct {
    struct Generated *generated;
    LIST(unsigned char) key; /* scratch space for a look-up */
    BufferList buffers;      /* scratch space for a launch */
    uint64_t drop_count;     /* how many kernels have been dropped */
    struct {
        const Device *device; /* the last one that was asked whether it has cuBLAS */
        bool is_present;
    } blas;
} MathsCache;

void maths_cache_free(MathsCache *cache);

/* Where an operation finds its kernels and queues its work. */
typedef struct {
    MathsCache *cache;
    Stream *stream;
    bool batched; /* within gpu.batch */
} Maths;

/* One number, stored as its type stores it. */
typedef struct {
    const Type *type;
    unsigned char bytes[sizeof(uint64_t)];
} Scalar;

typedef enum {
    NUMBER_BOOLEAN,
    NUMBER_INTEGER,
    NUMBER_FLOAT,
    NUMBER_AMBIGUOUS, /* from LuaJIT, where a whole number may be an integer or a float */
} NumberKind;

/* A number or a boolean as a script gave it. */
typedef struct {
    NumberKind kind;
    bool is_whole; /* if so, `integer` is valid as well as `real` */
    int64_t integer;
    double real;
} ScriptNumber;

/* Converts the number to `type`. Fails if it does not fit, or would become infinite. */
bool script_number_store(const ScriptNumber *number, const Type *type, Scalar *out, Error *err);

typedef struct {
    const char *name;   /* an identifier */
    const Array *array; /* NULL for a number */
    Scalar number;
    const Type *widened; /* the type that the expression sees it in; NULL for its own */
    bool is_dual;        /* the expression sees it as a dual number: see kernels/dual.cuh */
} Operand;

static inline const Type *operand_type(const Operand *operand)
{
    return operand->array ? operand->array->dtype : operand->number.type;
}

typedef struct {
    const Type *integer, *real; /* the two forms that a dual number carries */
    const Type *literal;        /* the type in which bit operators see it */
    const Type *result;         /* what the expression's value becomes, if it is still a dual */
} DualTypes;

/* A kernel that maths_value_type found, kept to spare maths_map a second look-up. It is valid only
 * while the cache's drop_count is the same. */
typedef struct {
    struct Generated *generated; /* NULL if there is none */
    uint64_t elements_per_thread, drop_count;
} FoundMap;

/* A CUDA C++ expression of its operands and of i, the element's index. */
typedef struct {
    const char *expression;
    const Operand *operands;
    size_t operand_count;
    DualTypes dual; /* all NULL if no operand is dual */
    FoundMap found; /* must be cleared if any type changes */
} Formula;

/* A formula with no dual operands. */
#define FORMULA(text, list, count) \
    ((Formula){ .expression = (text), .operands = (list), .operand_count = (count) })

typedef enum {
    MAP_PLAIN,      /* an integer that does not fit the output wraps, and a float saturates */
    MAP_SATURATING, /* both saturate */
} MapMode;

/* Evaluates the formula for each element of `out`, which may overlap the operands. */
bool maths_map(const Maths *maths, const Formula *formula, MapMode mode, const Array *out,
               Error *err);
/* Finds the C++ type of the expression's value, by compiling a map whose output has the dtype
 * `likely`, and leaves that map in formula->found. *out is NULL for a dual number, and float32 for
 * any other type that is not a scalar. */
bool maths_value_type(const Maths *maths, Formula *formula, const Type *likely, const Type **out,
                      Error *err);

/* Does what array_fill does, with a kernel where that is faster. */
bool maths_fill(const Maths *maths, const Array *array, const Packed *element, Error *err);

typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MIN, REDUCE_MAX } Reduction;

/* Treats the elements as having the shape [outer, length, inner], and reduces the middle axis. */
typedef struct {
    int64_t outer, length, inner;
} Folding;

bool maths_reduce_axis(const Maths *maths, const Formula *formula, Reduction reduction,
                       Folding folding, const Array *out, Error *err);
/* Reduces `count` elements to one number, and waits for it. A sum has a 64-bit type. Both of these
 * fail for the minimum or maximum of no elements. */
bool maths_reduce(const Maths *maths, const Formula *formula, Reduction reduction, size_t count,
                  Scalar *out, Error *err);

/* The bounds have the output's dtype. Integers may equal `most`, and floats stay below it. */
typedef struct {
    uint64_t seed;
    bool is_normal;
    Scalar least, most;
} Distribution;

bool maths_random(const Maths *maths, const Distribution *distribution, const Array *out,
                  Error *err);

/* `out` must not overlap the matrix. */
bool maths_transpose(const Maths *maths, const Array *matrix, const Array *out, Error *err);

/* An [m, k] matrix times a [k, n] matrix gives an [m, n] one. */
typedef struct {
    int64_t m, k, n;
} MatmulSizes;

/* The three arrays have one dtype, and `out` may overlap the others. */
bool maths_matmul(const Maths *maths, const Array *a, const Array *b, MatmulSizes sizes,
                  const Array *out, Error *err);
