/* One tree of C types describes dtypes, kernel parameters, struct fields and globals.
 *
 * Scalars, complex numbers and CUDA's vectors are built in, and live forever. The types that come
 * from a compiled program can refer to each other in cycles, so they live in a TypeSet, which has
 * one reference count for all of them. A type never changes once other code can see its set.
 *
 * A complex number is not a scalar, since it is not one Lua number. It has the fields re and im,
 * so code that does not know of it treats it as it treats a struct. */
#pragma once

#include "base/arena.h"
#include "types/scalar_table.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TYPE_MAX_DEPTH 128
#define TENSOR_MAP_SIZE 128

typedef enum {
#define AS_KIND(id, ...) TYPE_##id,
    SCALAR_TYPES(AS_KIND) COMPLEX_TYPES(AS_KIND)
#undef AS_KIND
        TYPE_VOID,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_FUNCTION, /* only ever pointed to; `element` is its result, and `fields` its parameters */
    TYPE_BYTES,    /* only its size is known, as for a struct parameter of a PTX file */
    TYPE_INT128,   /* it is no dtype; `element` is the type of its upper half */
    TYPE_MDSPAN,   /* see MdspanLayout */
    /* A cudaTextureObject_t or cudaSurfaceObject_t counts as a pointer to one of these. */
    TYPE_TEXTURE,
    TYPE_SURFACE,
    TYPE_TENSOR_MAP,
} TypeKind;

/* The numbers are the first kinds: the scalars, and then the complex numbers. */
#define SCALAR_COUNT TYPE_COMPLEX64
#define NUMBER_COUNT TYPE_VOID

typedef enum { SCALAR_BOOL, SCALAR_SIGNED, SCALAR_UNSIGNED, SCALAR_FLOAT } ScalarCategory;

/* Stands for a code that another system does not have for this dtype. */
#define NO_CODE (-1)

/* The facts about one scalar or complex dtype. scalar_table.h lists them. */
typedef struct {
    const char *c_name;      /* its name in CUDA source */
    const char *kernel_name; /* its name in gpulua's own maths kernels */
    int precision;           /* the significant bits of a value, not counting a sign */
    int max_exponent;        /* no finite value is larger in magnitude than 2^max_exponent */
    double relative_tolerance, absolute_tolerance; /* the defaults when arrays are compared */

    /* Each of these may be NO_CODE. */
    int npy_letter;      /* the "f" of NumPy's "<f4" */
    int dlpack_code;     /* a DLDataTypeCode */
    int blas_code;       /* a cudaDataType, if gpulua gives products of this dtype to a BLAS */
    int tensor_map_code; /* a CUtensorMapDataType; one that CUDA lacks moves as plain bits */
    int texture_code;    /* a CUarray_format */
} ScalarTraits;

extern const ScalarTraits scalar_traits[NUMBER_COUNT]; /* indexed by TypeKind */

/* A cuda::std::mdspan has `count` axes. Its fields are a pointer, an integer for each dynamic
 * extent and, with LAYOUT_STRIDE, an integer for each stride. */
typedef enum { LAYOUT_RIGHT, LAYOUT_LEFT, LAYOUT_STRIDE } MdspanLayout;
#define DYNAMIC_EXTENT UINT64_MAX

typedef struct Type Type;

typedef struct {
    const char *name;
    const Type *type;
    size_t offset;
    /* For a bit field, bit_count > 0: it starts bit_offset (0..7) bits above byte `offset`. */
    unsigned bit_offset, bit_count;
} Field;

typedef struct {
    atomic_size_t references;
    Arena arena;
} TypeSet;

struct Type {
    TypeKind kind;
    const char *name; /* as the source spells it: "size_t", "const float *", "Body", "int[3]" */
    size_t size;      /* 0 for void, functions, and structs that are declared but not defined */
    size_t align;

    /* What a pointer points to, an array's element, or a vector's. A vector (float4, __half2,
     * dim3) is a struct with `element` and `count` set beside its fields. A complex number has
     * them too: its two parts. */
    const Type *element;
    size_t count;

    /* These include the fields of base classes, and of anonymous structs and unions. */
    const Field *fields;
    size_t field_count;

    /* Only for an mdspan. An extent that its type does not fix is DYNAMIC_EXTENT. */
    MdspanLayout layout;
    const uint64_t *static_extents;

    bool points_to_const;
    bool is_size;  /* size_t, or a typedef of it */
    bool any_sign; /* an enum, or an integer in a PTX file: it accepts values of either sign */
    bool untyped;  /* from a PTX or cubin file, where an integer may really be a pointer or float */

    TypeSet *set; /* NULL if built in */
};

/* Sets of kinds, with one bit for each. They are constants, so that a test of a known dtype costs
 * nothing in a loop over elements. */
#define BIT_IF_SIGNED(id, name, category, ...) \
    | (uint64_t)((category) == SCALAR_SIGNED) << TYPE_##id
#define BIT_IF_UNSIGNED(id, name, category, ...) \
    | (uint64_t)((category) == SCALAR_UNSIGNED) << TYPE_##id
#define BIT_IF_FLOAT(id, name, category, ...) | (uint64_t)((category) == SCALAR_FLOAT) << TYPE_##id
#define SIGNED_KINDS (0 SCALAR_TYPES(BIT_IF_SIGNED))
#define UNSIGNED_KINDS (0 SCALAR_TYPES(BIT_IF_UNSIGNED))
#define FLOAT_KINDS (0 SCALAR_TYPES(BIT_IF_FLOAT))

static inline bool type_is_scalar(const Type *type)
{
    return type->kind < SCALAR_COUNT;
}

/* Whether the type is a scalar or a complex number. */
static inline bool type_is_number(const Type *type)
{
    // NOLINTNEXTLINE(*.NullDereference): the analyser loses track of promoted types
    return type->kind < NUMBER_COUNT;
}

static inline bool type_is_complex(const Type *type)
{
    return type_is_number(type) && !type_is_scalar(type);
}

/* The dtype of a complex number's parts. Any other type gives itself. */
static inline const Type *type_real(const Type *type)
{
    return type_is_complex(type) ? type->element : type;
}

/* A bool is not an integer. */
static inline bool type_is_integer(const Type *type)
{
    /* Each set has a term for every dtype, and the analyser loses track of promoted types. */
    // NOLINTNEXTLINE(misc-redundant-expression,*.NullDereference)
    return (SIGNED_KINDS | UNSIGNED_KINDS) >> type->kind & 1;
}

/* Whether the type is a signed integer. */
static inline bool type_is_signed(const Type *type)
{
    return SIGNED_KINDS >> type->kind & 1;
}

/* A complex number is not a float. */
static inline bool type_is_float(const Type *type)
{
    return FLOAT_KINDS >> type->kind & 1;
}

/* The type must be a number. */
static inline const ScalarTraits *type_traits(const Type *number)
{
    return &scalar_traits[number->kind];
}

static inline bool type_has_fields(const Type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION || type_is_complex(type);
}

static inline bool type_is_vector(const Type *type)
{
    return type->kind == TYPE_STRUCT && type->element;
}

static inline bool type_is_texture_object(const Type *type)
{
    return type->kind == TYPE_POINTER &&
           (type->element->kind == TYPE_TEXTURE || type->element->kind == TYPE_SURFACE);
}

/* Returns a set with one reference, or NULL when memory runs out. */
TypeSet *type_set_create(void);
/* These count references to a set, or to the set that owns a type. They do nothing for a built-in
 * type, and the two that release accept NULL. type_retain returns its argument. */
void type_set_release(TypeSet *set);
const Type *type_retain(const Type *type);
void type_release(const Type *type);

/* The functions below return borrowed pointers, and none of them allocates. */

/* The kind must be a scalar's or a complex number's. */
const Type *type_scalar(TypeKind kind);
/* The integer dtype of `size` bytes, or NULL if there is none. */
const Type *type_integer(size_t size, bool is_signed);
/* The type's name in CUDA source. */
const char *type_c_name(const Type *type);

/* Finds a built-in type by its dtype name ("float32", "float4", "half2", "dim3") or by a C name
 * ("unsigned char", "size_t", "__half"). Returns NULL if there is none. */
const Type *type_find(const char *name);
/* Enumerates the built-in types, scalars first. Returns NULL past the last one. */
const Type *type_builtin(size_t index);
/* The built-in type that equals a compiled program's number or vector, or else `type` itself. */
const Type *type_as_dtype(const Type *type);

/* Returns NULL if the type has no field of that name. */
const Field *type_field(const Type *type, const char *name);

/* Whether both have the same kinds, sizes, offsets and field names. Type names are ignored. */
bool type_equal(const Type *a, const Type *b);
/* Whether `type` is another spelling of a complex dtype: float2 or double2, which cuComplex and
 * cuDoubleComplex are, or a struct whose fields are the same re and im. */
bool type_spells_complex(const Type *type, const Type *complex);
bool type_has_pointers(const Type *type);

/* Calls `visit` for each pointer in a value that starts at `offset`. If `visit` returns false, the
 * walk stops and returns false. */
typedef bool PointerVisitor(void *user, const Type *pointer, size_t offset);
bool type_visit_pointers(const Type *type, size_t offset, PointerVisitor *visit, void *user);
