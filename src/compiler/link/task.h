/* What a helper is asked to link. Its encoding is also what the cache hashes. */
#pragma once

#include "toolkit/toolkit.h"

/* Apart from INPUT_SOURCE, these have the values of nvJitLinkInputType. */
typedef enum {
    INPUT_SOURCE,
    INPUT_CUBIN,
    INPUT_PTX,
    INPUT_LTO_IR,
    INPUT_FATBIN,
    INPUT_OBJECT,
    INPUT_ARCHIVE,
} InputKind;

typedef struct {
    const char *name; /* for messages */
    InputKind kind;
    Bytes contents; /* the file's bytes; for a source, its encoded Program */
    size_t number;  /* its position in the task, from 1; set by link_task_decode */
} Input;

typedef struct {
    Toolkit toolkit;
    const char *arch;
    const char *const *options; /* for nvJitLink */
    size_t option_count;
    const Input *inputs; /* the module's own code comes first */
    size_t input_count;
    bool may_be_library; /* unresolved symbols are no error: a later link may define them */
} LinkTask;

void link_task_encode(Writer *out, const LinkTask *task);
/* The task points into the bytes and the arena. Returns false if the bytes are malformed or
 * memory runs out. */
bool link_task_decode(LinkTask *task, Bytes bytes, Arena *arena);
