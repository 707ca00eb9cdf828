/* Lazy arrays, which gpu.fuse makes in place of running element-wise operations.
 *
 * A lazy array holds a formula, whose operands may be lazy too, so they form a tree. A map or a
 * reduction that has one as an operand computes the whole tree within its own kernel (plan.h).
 * Anything else needs memory, and must call lazy_compute first.
 *
 * Its Array is contiguous and has its true dtype and shape, but its buffer is a placeholder with no
 * memory, which is the first member of a Lazy. So it is retained and released like any array.
 *
 * A lazy array has the value that the operation would have given when it was called. Before one of
 * its inputs is written, it gets a copy of that input, or is computed if that costs less.
 *
 * A reduction runs at once, except while its kernel is being compiled. It is then lazy too, so that
 * the script can go on to the kernels that follow, and all of them compile side by side. Such
 * reductions run, in their order, before the next map or reduction does. */
#pragma once

#include "maths/maths.h"

#define LAZY_MAX_OPERANDS 3
#define LAZY_MAX_WEIGHT 96

/* One operand's entry in the list of a buffer's lazy readers. */
typedef struct LazyRead {
    struct Lazy *reader;
    Array array;             /* retained; its buffer is NULL for a number */
    struct LazyInput *input; /* NULL if nothing can write the buffer */
    struct LazyRead *prev, *next;
} LazyRead;

typedef struct Lazy {
    Buffer placeholder;
    Array result; /* its buffer is NULL until it is computed */
    bool has_common_size;

    /* The rest is valid only while it is waiting: neither computed nor abandoned. */
    bool is_waiting;
    bool was_in_kernel; /* some kernel has computed it without storing it */
    int weight;         /* no less than the number of nodes and leaves in its tree */
    uint64_t fusion;    /* the call of gpu.fuse that made it */
    uint64_t capture;   /* the host's capture in which it was made, or 0 */
    struct Lazy *prev, *next;
    Maths maths; /* its stream is retained */
    Formula formula;
    MapMode mode;
    bool is_reduction;
    Reduction reduction;
    Folding folding;
    Operand operands[LAZY_MAX_OPERANDS];
    LazyRead reads[LAZY_MAX_OPERANDS];
    int64_t storage[]; /* the extents and strides of all those arrays */
} Lazy;

extern const ResourceType lazy_resource_type;

static inline bool array_is_lazy(const Array *array)
{
    return array->buffer->resource.type == &lazy_resource_type;
}

/* Returns the array's Lazy if that has no result, and otherwise NULL. */
static inline Lazy *array_uncomputed(const Array *array)
{
    Lazy *lazy = array_is_lazy(array) ? (Lazy *)array->buffer : NULL;
    return lazy && !lazy->result.buffer ? lazy : NULL;
}

static inline Lazy *operand_uncomputed(const Operand *operand)
{
    return operand->array ? array_uncomputed(operand->array) : NULL;
}

/* Returns the result of a lazy array that has been computed. Any other array gives itself. */
static inline const Array *array_resolved(const Array *array)
{
    const Lazy *lazy = array_is_lazy(array) ? (Lazy *)array->buffer : NULL;
    return lazy && lazy->result.buffer ? &lazy->result : array;
}

/* Whether gpulua sees every write to the formula's operands. It does not if a host shares one. */
bool lazy_suits(const Formula *formula);

/* Makes the array lazy, with the formula as its value. The caller has set all of it but the buffer,
 * to which it gets one reference. The formula's strings must be static, and must not use i. */
bool lazy_create(const Maths *maths, uint64_t fusion, const Formula *formula, MapMode mode,
                 Array *array, Error *err);

/* The same for a reduction that maths_reduce_if_compiled did not run. */
bool lazy_create_reduction(const Maths *maths, uint64_t fusion, const Formula *formula,
                           Reduction reduction, Folding folding, Array *array, Error *err);

/* Whether there are reductions that must run before the next kernel. */
static inline bool lazy_has_reductions(const MathsCache *cache)
{
    return cache->lazy_reductions && !cache->is_running_reductions;
}

bool lazy_run_reductions(MathsCache *cache, Error *err);

/* Computes a lazy array if need be, on the stream on which it was made, and replaces its
 * placeholder with the result's buffer. Fails if it has been abandoned. */
bool lazy_compute(Array *array, Error *err);

/* Call this before taking the formula's lazy operands into a tree of `count` elements. It computes
 * those that would make the tree too heavy, or that cost less when they are computed apart. */
bool lazy_prune(const Maths *maths, const Formula *formula, size_t count, Error *err);

/* Computes the arrays that wait on explicit streams. Call it before a script orders those streams
 * against others; the default stream is ordered by each buffer's last use. */
bool lazy_flush_streams(MathsCache *cache, Error *err);

/* Releases the inputs of a fusion's arrays that still wait. Using such an array then fails. */
void lazy_abandon(MathsCache *cache, uint64_t fusion);
