/* What compiler.c, which runs jobs, shares with start.c, which decides whether a pack serves a
 * request, and bake.c, which makes packs. */
#pragma once

#include "compiler/compiler.h"
#include "compiler/packs/identify.h"

/* Each of these starts a job that looks in no pack. With a type's name, which may be NULL, the job
 * makes signatures and no code. The first also includes the headers that the dtypes in the
 * request's instantiations need. */
bool compile_job_start(Compiler *compiler, const CompileRequest *request, const char *type_name,
                       CompileJob **out, Error *err);
bool compile_job_start_as_given(Compiler *compiler, const CompileRequest *request,
                                const char *type_name, CompileJob **out, Error *err);

/* Does what compiler_start does, for code or for a type. */
bool compiler_start_any(Compiler *compiler, const CompileRequest *request, const char *type_name,
                        CompileJob **out, Error *err);

/* Makes a job that is already over. Its result is the program, of which it takes ownership even on
 * failure, or if that is NULL the error that `err` holds. It takes the files, and leaves them
 * empty. */
bool compile_job_settled(Compiler *compiler, OwnedProgram *program, Dependencies *files,
                         CompileJob **out, Error *err);

/* Finds the toolkit that would compile the request. */
bool compiler_toolkit(Compiler *compiler, const CompileRequest *request, Toolkit *out, Error *err);
/* The release of the toolkit that a job uses, as a TOOLKIT_VERSION. */
int compile_job_toolkit_version(const CompileJob *job);

/* Compiles the request for each architecture of the bake, waits, and adds the results to the pack.
 * `program` is its result for its own architecture, made by that release of the toolkit. */
bool bake_request(Compiler *compiler, const CompileRequest *request, const char *type_name,
                  const Identity *identity, const OwnedProgram *program, int toolkit, Error *err);
