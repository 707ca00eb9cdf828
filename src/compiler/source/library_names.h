/* The names that gpulua declares only for a source that uses them, because declaring them all would
 * add seconds to every compile. Most are libcu++'s, made members of std. */
#pragma once

#include "base/bytes.h"

/* Most groups of names are declared in a header of their own, which is generated for each
 * compile. */
typedef enum {
    GROUP_PRELUDE, /* every source gets it */
    GROUP_MATHS,   /* overloads that only NVRTC's maths functions lack; comes before the rest */
    GROUP_HOST,    /* comes with any host header */
    GROUP_FLOATS,  /* comes with the libraries that include cuda_fp16.h */
    GROUP_COMPLEX, /* comes with those that include cuComplex.h */
    GROUP_DRIVER,  /* comes with cuda.h */
    GROUP_THRUST,
    GROUP_TORCH,
    GROUP_HEADER_COUNT,

    GROUP_PROMOTIONS = GROUP_HEADER_COUNT, /* the functions that internal/promotions.h overloads */
    GROUP_FAST_INTEGERS,                   /* the names that internal/fast_integers.h corrects */
    GROUP_INT64,                           /* the names that may be long or long long */
    GROUP_RUNTIME,                         /* what NVRTC's --minimal leaves out */
} NameGroup;

/* How a source shows that it uses a name. */
typedef enum {
    SIGN_STD,    /* std::name */
    SIGN_THRUST, /* thrust::name */
    SIGN_WORD,   /* the name alone */
    SIGN_ERROR,  /* an error names it, so declaring it cannot break a source that compiles */
} UseSign;

/* The shims are quick to compile, but a few of their types do not mix with libcu++'s. So once a
 * source needs any name from libcu++, it takes those types from there too. */
typedef enum { FROM_SHIMS, FROM_SHIMS_IF_ALONE, FROM_LIBCUDACXX } NameOrigin;

typedef struct {
    NameGroup group;
    UseSign sign;
    NameOrigin origin;
    const char *headers;     /* with spaces between them; those that exist are included */
    const char *declaration; /* is written for each name, which takes the place of every "@" */
    const char *names;       /* patterns, as patterns_match takes them */
} LibraryNames;

/* Returns the first row that has the name, or NULL. A trait's row also has its _t and _v forms. */
const LibraryNames *library_names_find(UseSign sign, Bytes name, bool uses_libcudacxx);
