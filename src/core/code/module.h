/* A module is source, and the code compiled from it for each device on first use.
 *
 * A unit is what one compile produces: the whole source, with some template instantiations. The
 * main unit is compiled first. An instantiation that is named later usually gets a unit of its own
 * (see instantiate.c), and a reload merges all units into the main one. A unit is known by the name
 * of its one instantiation, compared as a pointer, or by MAIN_UNIT. It has a LoadedProgram for each
 * device that has used it, and all share one set of variables (variables.h). In the REPL, the main
 * unit's program may be followed by patches, which replace parts of it (see patches.c).
 *
 * Kernel handles hold names, which they look up again when the module's generation changes, so they
 * stay valid when the code is replaced. The programs and variables that these functions give
 * belong to the module, and may go at its next reload or instantiation. */
#pragma once

#include "core/code/loaded_program.h"
#include "core/memory/array.h"

#define MAIN_UNIT NULL

typedef struct Module Module;

/* One entry of the `link` option: a module, or else a file's absolute path. */
typedef struct {
    Module *module;
    const char *path;
} Library;

typedef struct {
    /* With no arch, each device's own is used. The links are filled in from `libraries`. */
    CompileRequest request;
    const Library *libraries;
    size_t library_count;
    const char *label; /* what messages call the module */
    bool is_file;      /* the source was read from the request's path */
    uint64_t version;  /* of that file, if it is a host's */
    bool is_image;     /* the source is a PTX or cubin file */
    bool is_built_in;  /* gpulua's own kernels, in which a checking device looks for no mistakes */
    Device *device;    /* the one to compile for first and to ask about; NULL for the current one */
} ModuleSource;

struct Module {
    size_t references;
    Runtime *runtime;
    ModuleSource source;
    Arena arena;
    StringList instantiations; /* those of the main unit */
    StringList deduced;        /* the instantiations that launches have chosen; interned */
    Bytes template_source; /* owned; if set, a unit of one instantiation is compiled from this */
    bool is_patched;
    LIST(LoadedProgram *) programs; /* of all units, retained; the first is of the main unit */
    unsigned generation;            /* rises whenever the programs are replaced */
    /* Each state of the source and its headers that gets compiled is a numbered edition. */
    unsigned edition, edition_count; /* `edition` is that of the code in use */
    bool has_pending_edit; /* a file has changed, and reload() has yet to report on the change */
    LIST(Variable *) variables;     /* of all devices, sorted by name; their homes are retained */
    LIST(Variable *) exposed;       /* the variables that have a view */
    LIST(LoadedProgram *) replaced; /* retained; see instantiate_with_the_rest */
    FunctionNumbers function_numbers;
    const char *log;    /* the compiler's warnings */
    bool log_is_unseen; /* the log has grown since the script was last warned */
    CompileJob *job;    /* the compile of the main unit that module_start began, for job_device */
    Device *job_device;
    LoadedProgram *started; /* what that job gave, until module_finish_start adds it; retained */
    bool in_background;     /* compiles that start now are not going to be waited for */
    /* The latest source that the script has given to a reload, even if it did not compile; owned.
     * Reloads use it until the module's file, which `given_over` records, is edited. */
    Bytes given;
    Dependencies given_over;
    Dependencies *watched; /* the files that the latest full compile read, even if it failed */
    /* Those that the code in use was compiled from, which may be the same record. Instantiations,
     * types and other devices' code are compiled from these. NULL until there is code. */
    Dependencies *files;
    struct Revision *revision; /* the reload in progress, or NULL */
    LIST(Module *) linked;     /* retained, because the request points to their sources */
};

/* Copies the source, and compiles it for its device. The caller owns one reference. */
bool module_create(Runtime *runtime, const ModuleSource *source, Module **out, Error *err);
/* Like module_create, but only starts the compile; the first use waits, and reports any failure.
 * If `kernel` names a template's instantiation, the same compile includes it. It may be NULL. */
bool module_start(Runtime *runtime, const ModuleSource *source, const char *kernel, Module **out,
                  Error *err);
/* Also only starts the compile, which then goes on by itself in the background. The module must not
 * be used until module_finish_start has set *is_done, which it always does with `wait`. After a
 * failure of that, the module can only be released. */
bool module_start_in_background(Runtime *runtime, const ModuleSource *source, Module **out,
                                Error *err);
bool module_finish_start(Module *module, bool wait, bool *is_done, Error *err);
Module *module_retain(Module *module);
void module_release(Module *module);

/* Gives the device that the module was made for, or else the current one. */
bool module_device(const Module *module, Device **out, Error *err);
/* Gives the unit's program for the device, and compiles it if there is none yet. */
bool module_program(Module *module, const char *unit, Device *device, LoadedProgram **out,
                    Error *err);
/* The same, for the main unit and the module's device. See also module_whole_program. */
bool module_main_program(Module *module, LoadedProgram **out, Error *err);
/* Gives a version of one of the module's programs that has a cubin. Where the device runs PTX, the
 * first call compiles it. Fails with ERROR_UNAVAILABLE if the module can have only PTX. */
bool module_native_program(Module *module, LoadedProgram *loaded, const Program **out, Error *err);
/* Compiles the source of one of the module's programs again, for `arch` unless the module has its
 * own. The caller destroys *out, which is NULL for a PTX or cubin file that needs no compiler. */
bool module_compile_variant(Module *module, LoadedProgram *loaded, const char *arch,
                            bool unoptimised, Program **out, Error *err);

/* Finds a template's instantiation, such as "sum<float>", and compiles it if it is new. It is then
 * at *position among the instantiations of *unit. */
bool module_instantiate(Module *module, const char *name, const char **unit, size_t *position,
                        Error *err);
/* Whether a launch has chosen the instantiation of this name. */
bool module_has_deduced(const Module *module, const char *name);

/* Gives the layout of a type that the source can name. The caller releases the type. */
bool module_find_type(Module *module, const char *name, const Type **out, Error *err);
/* Gives an array over a variable on the module's device. The array holds no references: its buffer
 * and dtype are the module's, and its extents are in *shape. */
bool module_global(Module *module, const char *name, Shape *shape, Array *out, Error *err);

/* The two halves of module_program, between which instantiate.c decides whether to keep the
 * program. The first compiles the unit without adding to the module, and the caller owns *out. The
 * second takes ownership of the program, even on failure. */
bool module_compile_unit(Module *module, const char *unit, Device *device, LoadedProgram **out,
                         Error *err);
bool module_add_program(Module *module, LoadedProgram *loaded, Error *err);
