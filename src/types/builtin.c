/* The types that need no compiler: scalars, complex numbers and CUDA's vectors. */
#include "types/type.h"

#include "base/util.h"

#include <string.h>

#define AS_TYPE(id, dtype, category, stored, ...) \
    { .kind = TYPE_##id, .name = (dtype), .size = sizeof(stored), .align = sizeof(stored) },

static const Type scalars[] = { SCALAR_TYPES(AS_TYPE) };

/* In device code, the platform's ABI decides the sign of char. */
#if defined __aarch64__ || defined __powerpc64__
#define CHAR_DTYPE "uint8"
#else
#define CHAR_DTYPE "int8"
#endif

_Static_assert(sizeof(long) == 8, "the tables below take a long to have 64 bits");

#define LANE(label, id, width, position)                                              \
    {                                                                                 \
        .name = (label), .type = &scalars[id], .offset = (size_t)(width) * (position) \
    }
#define VECTOR(label, id, width, lanes)                                                        \
    {                                                                                          \
        .kind = TYPE_STRUCT, .name = (label), .size = (size_t)(width) * (lanes),               \
        .align = (lanes) == 3 ? (width) : MIN((width) * (lanes), 16), .element = &scalars[id], \
        .count = (lanes), .field_count = (lanes), .fields = (const Field[])                    \
        {                                                                                      \
            LANE("x", id, width, 0), LANE("y", id, width, 1), LANE("z", id, width, 2),         \
                LANE("w", id, width, 3)                                                        \
        }                                                                                      \
    }
#define FAMILY(stem, id, width)                                     \
    VECTOR(stem "1", id, width, 1), VECTOR(stem "2", id, width, 2), \
        VECTOR(stem "3", id, width, 3), VECTOR(stem "4", id, width, 4)

#define AS_COMPLEX(id, dtype, part, stored, ...)                             \
    { .kind = TYPE_##id,                                                     \
      .name = (dtype),                                                       \
      .size = 2 * sizeof(stored),                                            \
      .align = 2 * sizeof(stored),                                           \
      .element = &scalars[TYPE_##part],                                      \
      .count = 2,                                                            \
      .field_count = 2,                                                      \
      .fields = (const Field[]){ LANE("re", TYPE_##part, sizeof(stored), 0), \
                                 LANE("im", TYPE_##part, sizeof(stored), 1) } },

static const Type complexes[] = { COMPLEX_TYPES(AS_COMPLEX) };

/* The lanes of char4 are signed char on every platform. */
static const Type vectors[] = {
    FAMILY("char", TYPE_INT8, 1),        FAMILY("uchar", TYPE_UINT8, 1),
    FAMILY("short", TYPE_INT16, 2),      FAMILY("ushort", TYPE_UINT16, 2),
    FAMILY("int", TYPE_INT32, 4),        FAMILY("uint", TYPE_UINT32, 4),
    FAMILY("long", TYPE_INT64, 8),       FAMILY("ulong", TYPE_UINT64, 8),
    FAMILY("longlong", TYPE_INT64, 8),   FAMILY("ulonglong", TYPE_UINT64, 8),
    FAMILY("float", TYPE_FLOAT32, 4),    FAMILY("double", TYPE_FLOAT64, 8),
    VECTOR("half2", TYPE_FLOAT16, 2, 2), VECTOR("nv_bfloat162", TYPE_BFLOAT16, 2, 2),
    VECTOR("dim3", TYPE_UINT32, 4, 3),
};

static const struct {
    const char *spelling, *dtype;
} aliases[] = {
    { "char", CHAR_DTYPE },        { "int8_t", "int8" },     { "int16_t", "int16" },
    { "int32_t", "int32" },        { "long", "int64" },      { "int64_t", "int64" },
    { "ptrdiff_t", "int64" },      { "uchar", "uint8" },     { "uint8_t", "uint8" },
    { "ushort", "uint16" },        { "uint16_t", "uint16" }, { "unsigned", "uint32" },
    { "uint", "uint32" },          { "uint32_t", "uint32" }, { "unsigned long", "uint64" },
    { "uint64_t", "uint64" },      { "size_t", "uint64" },   { "half", "float16" },
    { "nv_bfloat16", "bfloat16" }, { "__half2", "half2" },   { "__nv_bfloat162", "nv_bfloat162" },
};

const Type *type_scalar(TypeKind kind)
{
    return kind < SCALAR_COUNT ? &scalars[kind] : &complexes[kind - SCALAR_COUNT];
}

const Type *type_integer(size_t size, bool is_signed)
{
    for (const Type *type = scalars; type < scalars + SCALAR_COUNT; type++)
        if (type_is_integer(type) && type->size == size && type_is_signed(type) == is_signed)
            return type;
    return NULL;
}

const char *type_c_name(const Type *type)
{
    return type_is_number(type) ? type_traits(type)->c_name : type->name;
}

const Type *type_builtin(size_t index)
{
    if (index < COUNT_OF(scalars))
        return &scalars[index];
    index -= COUNT_OF(scalars);
    if (index < COUNT_OF(vectors))
        return &vectors[index];
    index -= COUNT_OF(vectors);
    return index < COUNT_OF(complexes) ? &complexes[index] : NULL;
}

const Type *type_find(const char *name)
{
    const Type *type;
    for (size_t i = 0; (type = type_builtin(i)); i++)
        if (!strcmp(name, type->name) || !strcmp(name, type_c_name(type)))
            return type;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (!strcmp(name, aliases[i].spelling))
            return type_find(aliases[i].dtype);
    return NULL;
}

const Type *type_as_dtype(const Type *type)
{
    if (type_is_number(type))
        return type_scalar(type->kind);
    const Type *vector = type_is_vector(type) ? type_find(type->name) : NULL;
    return vector && type_equal(vector, type) ? vector : type;
}
