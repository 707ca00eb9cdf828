/* Whole-array operations. Each runs a kernel that is generated for the dtypes in hand, and cached.
 *
 * Callers have checked that the arrays are on one device, that their shapes broadcast, and that
 * their dtypes are numeric. A formula's arrays may have strides, or be lazy (lazy.h).
 * The functions borrow their arguments, and queue their work without waiting unless they
 * say otherwise. On failure they return false and fill `err`. */
#pragma once

#include "core/memory/array.h"

#define MATHS_MAX_OPERANDS 64

/* The generated kernels of one Lua state. A zeroed cache is empty. */
typedef struct {
    struct Generated *generated;
    LIST(unsigned char) key;  /* scratch space for a look-up */
    BufferList buffers;       /* scratch space for a launch */
    uint64_t drop_count;      /* how many kernels have been dropped */
    struct Lazy *lazy_arrays; /* those that wait to be computed, newest first */
    Spares spare_lazy_arrays;
    size_t lazy_reductions; /* how many of those are reductions */
    bool is_running_reductions;
    uint64_t fusion_count; /* numbers the calls of gpu.fuse */
    bool is_launching;     /* a generated kernel is being submitted */
    bool is_interrupted;   /* lazy arrays are being computed within another operation */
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

/* Whether the work is for the CPU device, which is fastest with other shapes of work than a GPU. */
bool maths_is_interpreted(const Maths *maths);

/* Kernels are specialised to the sizes, strides and alignment in hand, but a pack must serve all of
 * those with no compiler. So while a pack is baked, each operation also compiles "general" kernels,
 * which take any, and it uses those where it can neither find nor compile the best one. */
bool maths_is_baking(const Maths *maths);
/* While a pack is baked or has been added, nothing else about a kernel may depend on sizes. */
bool maths_uses_packs(const Maths *maths);
/* If a pack is being baked, gives it the general kernels that copy arrays of `dtype` with up to the
 * rank of `like`, which must have memory. */
bool maths_bake_copy(const Maths *maths, const Array *like, const Type *dtype, Error *err);

/* One number, stored as its type stores it. */
typedef struct {
    const Type *type;
    unsigned char bytes[2 * sizeof(double)];
} Scalar;

typedef enum {
    NUMBER_BOOLEAN,
    NUMBER_INTEGER,
    NUMBER_FLOAT,
    NUMBER_AMBIGUOUS, /* from LuaJIT, where a whole number may be an integer or a float */
    NUMBER_COMPLEX,
} NumberKind;

/* A number or a boolean as a script gave it. */
typedef struct {
    NumberKind kind;
    bool is_whole; /* if so, `integer` is valid as well as `real` */
    int64_t integer;
    double real, imaginary;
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
    uint64_t drop_count;
    uint32_t elements_per_thread;
    bool is_by_rows; /* it is kernels/map_rows.cu */
} FoundMap;

/* A CUDA C++ expression of its operands and of i, the element's index. */
typedef struct {
    const char *expression;
    const Operand *operands;
    size_t operand_count;
    /* A script wrote it. The compiler may then contract a product and a sum into one instruction,
     * so no operand may be lazy. Any other formula is rounded after each operation. */
    bool is_from_script;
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

/* Evaluates the formula for each element of `out`, to whose shape the operands are broadcast. `out`
 * may have strides, and may overlap the operands. */
bool maths_map(const Maths *maths, const Formula *formula, MapMode mode, const Array *out,
               Error *err);
/* Finds the C++ type of the expression's value, by compiling a map whose output has the dtype
 * `likely` and `count` elements, and leaves that map in formula->found. *out is NULL for a dual
 * number, complex64 for any complex one, and float32 for any other type that is not a scalar. */
bool maths_value_type(const Maths *maths, Formula *formula, const Type *likely, size_t count,
                      const Type **out, Error *err);

/* Does for a formula what maths_bake_copy does for a copy. */
bool maths_bake_map(const Maths *maths, const Formula *formula, const Array *like,
                    const Type *dtype, Error *err);

/* Does what array_fill does, with a kernel where that is faster. */
bool maths_fill(const Maths *maths, const Array *array, const Packed *element, Error *err);

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARGMIN, /* these two give the first such position, from 1; a NaN comes before all else */
    REDUCE_ARGMAX,
    REDUCE_ANY,
    REDUCE_ALL,
    REDUCE_VAR, /* these two divide by the number of elements */
    REDUCE_STD,
} Reduction;

/* Treats the elements of the broadcast operands as having the shape [outer, length, inner], and
 * reduces the middle axis. */
typedef struct {
    int64_t outer, length, inner;
} Folding;

/* `out` must be contiguous. The order of a sum depends only on the folding and on the operands'
 * dtypes, so a view or a lazy array gives the same bits as a copy of it. */
bool maths_reduce_axis(const Maths *maths, const Formula *formula, Reduction reduction,
                       Folding folding, const Array *out, Error *err);
/* The same, unless its kernels are not compiled yet, or an earlier reduction has been put off. It
 * then only starts the compile. With packs it always waits for the compile, since putting the
 * reduction off can change the kernels that follow. There must be elements, and no lazy array may
 * read `out`. */
bool maths_reduce_if_compiled(const Maths *maths, const Formula *formula, Reduction reduction,
                              Folding folding, const Array *out, bool *has_run, Error *err);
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
