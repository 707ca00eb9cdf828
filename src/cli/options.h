/* The command line: lua5.4's options, and gpulua's own. */
#pragma once

#include "base/arena.h"
#include "base/util.h"

typedef enum { STEP_EXECUTE, STEP_REQUIRE, STEP_WARNINGS, STEP_DEVICES, STEP_INFO } CommandStepKind;

/* An option that runs something, such as -e. These run in the order of the command line. */
typedef struct {
    CommandStepKind kind;
    const char *argument;
} CommandStep;

typedef struct {
    int count;
    char **words;
    int script;              /* its position among the words; 0 if there is none */
    const char *script_path; /* NULL if there is none, or if it is standard input */

    LIST(CommandStep) steps;
    LIST(const char *) compile_options;
    LIST(const char *) packs;
    const char *bake, *archs; /* the values of --bake and --arch, or NULL */
    const char *device;
    const char *isolation; /* GPULUA_ISOLATE, or "1" for --isolate and "0" for --no-isolate */
    const char *trace;     /* the file of --profile=FILE */
    bool version, help, ignore_environment, no_cache, watch, isolate;
    bool check, trap_nan, analyze, profile;
    bool has_work; /* an option such as -e gives the command something to do */
    /* With nothing else to do, a terminal gets the REPL and any other input is a script. */
    bool interactive, runs_stdin;
    Arena arena;
} Options;

/* Returns false for a bad command line. Call options_free afterwards in either case. The options
 * point into `words`. */
bool options_parse(int count, char **words, Options *out, Error *err);
void options_free(Options *options);

extern const char options_usage[];
