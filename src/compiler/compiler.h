/* Turns CUDA source into a Program: device code, plus what the compiler knows about its kernels,
 * globals and types. It knows nothing of devices or of Lua.
 *
 * A Compiler and its jobs serve one thread at a time. A wrong source fails with ERROR_COMPILE,
 * whose message is the diagnostics. A missing NVRTC fails with ERROR_UNAVAILABLE, whose message
 * lists the places tried. The caller destroys each Program that it is given. */
#pragma once

#include "compiler/helpers/helper.h"
#include "compiler/packs/packs.h"
#include "compiler/source/dependencies.h"
#include "compiler/source/request.h"
#include "program/program.h"

#include <signal.h>

typedef struct {
    const char *cache_dir; /* if NULL, GPULUA_CACHE_DIR or else the user's cache folder */
    bool no_cache;
    Bytes pack;            /* added to the compiler's packs, unless its data is NULL */
    const char *cuda_home; /* if set, the only place where NVRTC is looked for */
    HostFiles files;       /* for the requests of this compiler's modules */
    /* The path of a program that calls compiler_helper_main when its only argument is
     * COMPILER_HELPER_FLAG. If NULL, compiles run on a thread of this process. */
    const char *helper;
    /* May be NULL. While it is set, waiting for a compile fails with ERROR_INTERRUPTED. */
    const volatile sig_atomic_t *interrupt;
} CompilerOptions;

typedef struct Compiler Compiler;

/* Copies the options. It neither looks for NVRTC nor starts a helper. */
bool compiler_create(const CompilerOptions *options, Compiler **out, Error *err);
void compiler_destroy(Compiler *compiler);

/* A request that one of these packs serves needs no NVRTC. They last as long as the compiler. */
Packs *compiler_packs(Compiler *compiler);

/* Finds NVRTC's version, without loading it. */
bool compiler_version(Compiler *compiler, int *major, int *minor, Error *err);

/* Starts the helpers and has them load NVRTC, without waiting. A failure is left for the first
 * compile to report. Does nothing if there is no helper program. */
void compiler_warm_up(Compiler *compiler);

/* Starts a job and finishes it. A cache hit needs NVRTC to be installed, but does not load it. */
bool compiler_compile(Compiler *compiler, const CompileRequest *request, Program **out, Error *err);

/* Finds the layout of any type that the source can name, whether or not a kernel uses it. The
 * caller releases the type. */
bool compiler_find_type(Compiler *compiler, const CompileRequest *request, const char *name,
                        const Type **out, Error *err);

/* A compile that has been started. Jobs share one helper process per core, or else one thread, and
 * a queued job starts only during a call on some job. Jobs whose request is `in_background` have as
 * many helpers again, and go on by themselves. Finish or cancel every job before destroying its
 * Compiler. */
typedef struct CompileJob CompileJob;

/* Copies the request and the files that it includes, so later edits do not affect the job. */
bool compiler_start(Compiler *compiler, const CompileRequest *request, CompileJob **out,
                    Error *err);
/* Returns whether compile_job_finish would return without waiting. */
bool compile_job_poll(CompileJob *job);
/* Waits for the result. It destroys the job, even when it fails. */
bool compile_job_finish(CompileJob *job, Program **out, Error *err);
/* Stops the job and destroys it. Accepts NULL. */
void compile_job_cancel(CompileJob *job);

/* Returns a copy of the job's dependencies, which the caller destroys, or NULL when memory runs
 * out. They are known from the job's start, so a watcher has them even if the compile fails. */
Dependencies *compile_job_dependencies(const CompileJob *job);
