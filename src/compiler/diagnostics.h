/* Turns NVRTC's log into what the user reads. */
#pragma once

#include "compiler/source/snapshot.h"
#include "program/builder.h"

/* Appends those warnings of the program's log that are worth showing. */
void diagnostics_write_warnings(Writer *out, const Program *program, const SourceSnapshot *snapshot,
                                const Toolkit *toolkit);

/* Replaces the message of an ERROR_COMPILE with the errors in its log, and adds advice for common
 * causes. */
void diagnostics_report(Error *err, Bytes log, const SourceSnapshot *snapshot);

/* If a compile for mod:type failed on the name itself, rewrites the error to say that the source
 * has no such type. */
void diagnostics_explain_type(Error *err, const char *name);
