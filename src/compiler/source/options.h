/* Reads the few NVRTC options that gpulua has to understand. */
#pragma once

#include "compiler/source/request.h"

typedef enum {
    OPTION_OTHER,
    OPTION_INCLUDE_PATH,
    OPTION_PRE_INCLUDE,
    OPTION_DEFINE,
    OPTION_UNDEFINE,
    OPTION_ARCH,
    OPTION_CODE_ONLY,   /* affects only the code; left out of the compile for signatures */
    OPTION_STRICT,      /* turns warnings into errors; also left out of that compile */
    OPTION_DEBUG,       /* -G */
    OPTION_LINKS,       /* asks for code that has to be linked */
    OPTION_REDUNDANT,   /* gpulua decides this itself */
    OPTION_UNSUPPORTED, /* NVRTC would give no code to load, or stale code, or crash */
} OptionKind;

typedef struct {
    OptionKind kind;
    const char *name; /* the short name; "" if gpulua does not know the option */
    const char *value;
    size_t first, end; /* its strings in the request: two if the value is a separate one */
} Option;

/* Moves to the request's next option, or returns false after the last. Start with all zeros. */
bool option_next(const CompileRequest *request, Option *option);
/* Returns the value of the last option with this short name, or NULL if the request has none. */
const char *option_last_value(const CompileRequest *request, const char *name);

/* Appends to a list of options. Returns false when memory runs out, which a NULL option also means.
 */
static inline bool option_add(StringList *list, const char *option)
{
    return option && LIST_PUSH(*list, option);
}

/* Appends one of the request's options as it was written. Returns false when memory runs out. */
bool option_copy(StringList *list, const CompileRequest *request, Option option);

/* Whether this macro is meant for NVRTC's built-in header, and so must stay a -D option. Other
 * macros are defined after that header, which a macro named T or x would break. */
bool option_is_for_builtin_header(const char *macro);
