/* Whole-array operations, as kernels that are generated for the types in hand and kept.
 *
 * Callers have checked that arrays agree in device and shape, and that dtypes are numeric. */
#ifndef GPULUA_MATHS_MATHS_H
#define GPULUA_MATHS_MATHS_H

#include "core/array.h"

#define MATHS_MAX_OPERANDS 64

/* All zeros is an empty cache. */
typedef struct {
    struct Generated *generated;
    LIST(unsigned char) key;
    BufferList buffers;
} MathsCache;

void maths_cache_free(MathsCache *cache);

/* Where the work goes. */
typedef struct {
    MathsCache *cache;
    Stream *stream;
    bool batched;
} Maths;

typedef struct {
    const Type *type;
    unsigned char bytes[sizeof(uint64_t)];
} Scalar;

typedef struct {
    const char *name;   /* an identifier */
    const Array *array; /* NULL for a number */
    Scalar number;
} Operand;

/* A CUDA C++ expression of its operands and of i, the element's index. */
typedef struct {
    const char *expression;
    const Operand *operands;
    size_t operand_count;
} Formula;

typedef enum {
    MAP_PLAIN,
    MAP_SATURATING,       /* from one integer type to another too */
    MAP_MAY_BECOME_FLOAT, /* see maths_map_type */
} MapMode;

bool maths_map(const Maths *maths, const Formula *formula, MapMode mode, const Array *out,
               Error *err);
/* Changes the integer type to float32 if the expression's value is no integer. */
bool maths_map_type(const Maths *maths, const Formula *formula, const Type **type, Error *err);

/* As array_fill, by the fastest means. */
bool maths_fill(const Maths *maths, const Array *array, const Packed *element, Error *err);

typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MIN, REDUCE_MAX } Reduction;

/* The formula's elements as [outer, length, inner], of which the middle axis is folded. */
typedef struct {
    int64_t outer, length, inner;
} Folding;

bool maths_reduce_axis(const Maths *maths, const Formula *formula, Reduction reduction,
                       Folding folding, const Array *out, Error *err);
/* Waits for the result. Its type is the widest of the expression's kind. */
bool maths_reduce(const Maths *maths, const Formula *formula, Reduction reduction, size_t count,
                  Scalar *out, Error *err);

/* `out` is a new array in both. Bounds are of its dtype; integers include `most`, floats do not. */
typedef struct {
    uint64_t seed;
    bool is_normal;
    Scalar least, most;
} Distribution;

bool maths_random(const Maths *maths, const Distribution *distribution, const Array *out,
                  Error *err);
bool maths_transpose(const Maths *maths, const Array *matrix, const Array *out, Error *err);

/* [outer, length] times [length, inner], all of one dtype. */
bool maths_matmul(const Maths *maths, const Array *a, const Array *b, Folding sizes,
                  const Array *out, Error *err);

#endif
