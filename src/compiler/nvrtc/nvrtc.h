/* Calls NVRTC, which is loaded at run time. NVRTC overflows ordinary stacks (a thousand `else if`
 * overflow 1 MiB), so call it only on a thread with a stack of NVRTC_STACK_SIZE. */
#pragma once

#include "compiler/source/request.h"
#include "os/thread.h"
#include "program/builder.h"
#include "toolkit/toolkit.h"

#define NVRTC_STACK_SIZE (256 * MIB)

/* Each function's name, result and parameters. They are declared here so that building gpulua does
 * not need NVRTC's header. */
#define NVRTC_FUNCTIONS(X)                                                                  \
    X(GetErrorString, const char *, (int))                                                  \
    X(GetNumSupportedArchs, int, (int *))                                                   \
    X(GetSupportedArchs, int, (int *))                                                      \
    X(CreateProgram, int,                                                                   \
      (void **, const char *, const char *, int, const char *const *, const char *const *)) \
    X(DestroyProgram, int, (void **))                                                       \
    X(AddNameExpression, int, (void *, const char *))                                       \
    X(CompileProgram, int, (void *, int, const char *const *))                              \
    X(GetLoweredName, int, (void *, const char *, const char **))                           \
    X(GetProgramLogSize, int, (void *, size_t *))                                           \
    X(GetProgramLog, int, (void *, char *))                                                 \
    X(GetPTXSize, int, (void *, size_t *))                                                  \
    X(GetPTX, int, (void *, char *))                                                        \
    X(GetLTOIRSize, int, (void *, size_t *))                                                \
    X(GetLTOIR, int, (void *, char *))                                                      \
    X(GetCUBINSize, int, (void *, size_t *))                                                \
    X(GetCUBIN, int, (void *, char *))

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): they are parts of a declarator
#define AS_POINTER(id, result, parameters) result(*id) parameters;
    NVRTC_FUNCTIONS(AS_POINTER)
#undef AS_POINTER
} Nvrtc;

/* Held during every compile and link. Threads gain nothing by calling NVRTC together, and it
 * changes the signal handlers of the whole process. */
extern OsMutex nvrtc_lock;

/* Copies one output of NVRTC or nvJitLink to the arena, and leaves *out alone if that output is
 * empty. Returns the library's status, which is 0 for success. */
int nvrtc_fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                Arena *arena, Bytes *out);

/* Fails with ERROR_UNAVAILABLE if the library cannot be loaded or lacks a function. */
bool nvrtc_load(Nvrtc *nvrtc, const Toolkit *toolkit, Error *err);

/* Returns 90 for "sm_90a" or "compute_90", and 0 for text that names no architecture. */
int nvrtc_arch_number(const char *arch);

/* Sets *arch to the value of -arch for the request. If this NVRTC cannot compile for it, the error
 * lists the architectures that it knows. */
bool nvrtc_choose_arch(const Nvrtc *nvrtc, const CompileRequest *request, Arena *arena,
                       const char **arch, Error *err);

/* Compiles the request's source, headers, options and instantiations as they are, and fills in the
 * program's code, instantiations and log. If the source or an option is wrong, fails with
 * ERROR_COMPILE, and the log says why. */
bool nvrtc_compile(const Nvrtc *nvrtc, const CompileRequest *request, OwnedProgram *owned,
                   Error *err);
