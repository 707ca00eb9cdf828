/* The first half of a link: finds and reads its inputs, and makes the LinkTask. The caller
 * compiles the inputs that are sources, so that each is a job with its own entry in the cache. */
#pragma once

#include "compiler/link/task.h"
#include "compiler/source/dependencies.h"
#include "compiler/source/request.h"

/* All zeros is empty. */
typedef struct {
    LinkTask task;
    /* The caller must compile each of these, and set the contents of the input that its `part`
     * numbers to the encoded program. They point into the module's request. */
    LIST(CompileRequest) sources;
    LIST(Input) inputs;
    StringList options;
    Arena arena;
} Parts;

/* Gathers the module's own source, its inputs, the inputs of those, and so on, and fills in all of
 * the task but its toolkit. Every file that it tries is recorded in `files`. The caller frees the
 * parts even after a failure. */
bool parts_gather(Parts *parts, const CompileRequest *module, Dependencies *files, Error *err);
void parts_free(Parts *parts);
