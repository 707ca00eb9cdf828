/* The messages between the compiler and a helper: a task, and the reply to it. */
#pragma once

#include "compiler/source/request.h"
#include "program/builder.h"
#include "toolkit/toolkit.h"

typedef enum {
    TASK_CODE,       /* the PTX and the cubin */
    TASK_SIGNATURES, /* the kernels and the globals */
    TASK_LINK,       /* is followed by a LinkTask, and not by a Task */
    TASK_WARM_UP,    /* gets no reply */
} TaskKind;

typedef struct {
    uint8_t kind;        /* a TaskKind */
    bool may_precompile; /* the helper may make and use precompiled headers */
    bool is_timed;       /* the helper sends TASK_STARTED once it is ready to compile */
    char version[16];    /* of the gpulua that asks, since a host's helper may be of another */
} TaskHeading;

/* The sizes of the messages that may come before a reply, which is always longer. */
enum { TASK_PRECOMPILING, TASK_STARTED };

/* Everything that decides the result of a compile, so its encoding is also what the cache
 * hashes. It is sent after a TaskHeading. */
typedef struct {
    Toolkit toolkit;
    CompileRequest request; /* from a SourceSnapshot, so it holds the text of the headers */
    Bytes preamble;
    const char *type_name; /* a type whose layout is wanted; may be NULL */
    bool mentions_alignment;
} Task;

void task_encode(Writer *out, const Task *task);
/* The task points into the bytes and the arena. Returns false if the bytes are malformed or
 * memory runs out. */
bool task_decode(Task *task, Bytes bytes, Arena *arena);

/* Appends a reply. It holds the program if `failure` is NULL, and otherwise the failure and the
 * program's log. After a failure `owned` may be NULL. */
void reply_encode(Writer *out, const OwnedProgram *owned, const Error *failure);
bool reply_is_failure(Bytes bytes);
/* Returns a program that the caller frees, or NULL with the task's error. It then sets
 * `log` to NVRTC's log, which points into the bytes. */
OwnedProgram *reply_decode(Bytes bytes, Bytes *log, Error *err);
