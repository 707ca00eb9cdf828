/* Runs the compiler for a module. These are the steps that first use, instantiation and reloading
 * have in common, and are for the files of this folder only. */
#pragma once

#include "core/code/module.h"

/* Starts compiling `source`, with the instantiations, for the device. A PTX or cubin file
 * that is linked with nothing needs no job, and leaves *job as it was. The caller must finish or
 * cancel a job even if this fails. The headers are taken from `files`. If that is NULL, they are
 * read as they are now, and become the module's `watched`. */
bool module_start_job(Module *module, Bytes source, StringList instantiations, Dependencies *files,
                      Device *device, CompileJob **job, Error *err);
/* Returns a view of the instantiations that *unit is compiled with. It may point to *unit. */
StringList module_unit_instantiations(const Module *module, const char **unit);
/* Waits for the job, destroys it and sets *job to NULL. On success the caller owns *out. */
bool module_finish_job(Module *module, Bytes source, Device *device, CompileJob **job,
                       LoadedProgram **out, Error *err);
/* Starts a job that makes a cubin of the module's rewritten PTX. */
bool module_start_assembly(Module *module, Bytes ptx, Device *device, CompileJob **job, Error *err);

/* Adds a compile's warnings to the module's log, unless an earlier compile gave the same ones. */
void module_note_log(Module *module, const char *log);
/* Replaces the record of the watched files, and takes ownership of the new one. */
void module_set_watched(Module *module, Dependencies *files);
/* Call this when code that was compiled from the watched files is put in use. */
void module_keep_watched_files(Module *module);
/* Sets has_pending_edit if one of the module's files has changed, and returns has_pending_edit. */
bool module_notice_edit(Module *module);

/* Returns the text that a unit is compiled from. */
Bytes module_unit_source(const Module *module, const char *unit);

/* Copies a source to the heap, with a NUL after it. One with no data stays so. source_free frees
 * the copy, and leaves it with no data. */
bool source_copy(Bytes source, Bytes *out, Error *err);
void source_free(Bytes *source);
