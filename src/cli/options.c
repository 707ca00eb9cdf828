#include "cli/options.h"

#include "os/file.h"

#include <errno.h>

const char options_usage[] =
    "usage: gpulua [options] [script [args]]\n"
    "\n"
    "  --device SPEC    start on this device: gpu, cpu, cuda:1 (also GPULUA_DEVICE)\n"
    "  --devices        list the devices\n"
    "  --info [SPEC]    print every info key of a device\n"
    "  -I DIR           search DIR for headers in every compile\n"
    "  -D NAME[=VALUE]  define a macro in every compile\n"
    "  --check          run on the CPU device, and find races and other mistakes in kernels\n"
    "  --trap-nan       --check, and stop where finite numbers give a NaN or an infinity\n"
    "  --analyze        print what each line of each kernel costs on a GPU, at exit\n"
    "  --isolate        survive kernel faults; the default in the REPL and under --watch\n"
    "  --no-isolate     turn isolation off (also GPULUA_ISOLATE=1 or 0)\n"
    "  --watch          run the script again whenever a file that it used changes\n"
    "  --profile[=FILE] print the time of each kernel and copy at exit; FILE gets a Chrome trace\n"
    "  --no-cache       skip the compile cache (GPULUA_CACHE_DIR moves it)\n"
    "  --bake FILE      add all that the script compiles to this pack\n"
    "  --arch LIST      the GPUs that --bake compiles for, such as sm_75,sm_86,sm_90\n"
    "  --pack FILE      take compiled code from this pack, so that no NVRTC is needed\n"
    "\n"
    "  -e STAT          run the string STAT\n"
    "  -i               enter the REPL after the script\n"
    "  -l [NAME=]MOD    require MOD into a global\n"
    "  -v               show the version\n"
    "  -E               ignore Lua's environment variables\n"
    "  -W               turn Lua's warnings on\n"
    "  -h, --help       show this\n"
    "  --               end the options\n"
    "  -                run standard input, and end the options\n";

static bool *find_flag(Options *options, const char *word)
{
    const struct {
        const char *word;
        bool *flag;
    } flags[] = {
        { "-i", &options->interactive },      { "-v", &options->version },
        { "--version", &options->version },   { "-h", &options->help },
        { "--help", &options->help },         { "-E", &options->ignore_environment },
        { "--check", &options->check },       { "--no-cache", &options->no_cache },
        { "--profile", &options->profile },   { "--watch", &options->watch },
        { "--trap-nan", &options->trap_nan }, { "--analyze", &options->analyze },
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (!strcmp(word, flags[i].word))
            return flags[i].flag;
    return NULL;
}

/* Returns whether the word at *at is this option. If so, sets *value from "-Ivalue", "--name=value"
 * or the next word, which it then skips; or to NULL if there is no value. */
static bool take_valued(const Options *options, int *at, const char *name, const char **value)
{
    const char *rest = options->words[*at];
    bool is_long = name[1] == '-';
    if (!starts_with(rest, name))
        return false;
    rest += strlen(name);
    if (is_long && *rest && *rest != '=')
        return false;
    if (*rest)
        *value = rest + is_long;
    else
        *value = *at + 1 < options->count && options->words[*at + 1][0] != '-'
                     ? options->words[++*at]
                     : NULL;
    return true;
}

static bool add_step(Options *options, CommandStepKind kind, const char *argument, Error *err)
{
    options->has_work |= kind != STEP_REQUIRE && kind != STEP_WARNINGS;
    return LIST_PUSH(options->steps, (CommandStep){ kind, argument }) || FAIL_NO_MEMORY(err);
}

static bool add_compile_option(Options *options, char letter, const char *value, Error *err)
{
    char *absolute = letter == 'I' ? os_path_absolute(value) : NULL;
    if (letter == 'I' && !absolute && errno == ENOMEM)
        return FAIL_NO_MEMORY(err);
    const char *option =
        arena_format(&options->arena, "-%c%s", letter, absolute ? absolute : value);
    free(absolute);
    return (option && LIST_PUSH(options->compile_options, option)) || FAIL_NO_MEMORY(err);
}

static bool check_given(const char *value, const char *word, Error *err)
{
    return (value && *value) || FAIL(err, ERROR_INVALID, "'%s' needs argument", word);
}

static bool add_archs(Options *options, const char *list, Error *err)
{
    options->archs =
        options->archs ? arena_format(&options->arena, "%s,%s", options->archs, list) : list;
    return options->archs || FAIL_NO_MEMORY(err);
}

static bool parse_option(Options *options, int *at, Error *err)
{
    const char *word = options->words[*at], *value = NULL;
    bool *flag = find_flag(options, word);
    if (flag) {
        *flag = true;
        return true;
    }
    if (!strcmp(word, "--isolate") || !strcmp(word, "--no-isolate")) {
        options->isolation = strcmp(word, "--isolate") ? "0" : "1";
        return true;
    }
    if (!strcmp(word, "-W"))
        return add_step(options, STEP_WARNINGS, NULL, err);
    if (!strcmp(word, "--devices"))
        return add_step(options, STEP_DEVICES, NULL, err);
    if (take_valued(options, at, "--info", &value))
        return add_step(options, STEP_INFO, value, err);
    if (take_valued(options, at, "--device", &options->device))
        return options->device || FAIL(err, ERROR_INVALID, "'%s' needs argument", word);
    if (take_valued(options, at, "--bake", &options->bake))
        return check_given(options->bake, word, err);
    if (take_valued(options, at, "--arch", &value))
        return check_given(value, word, err) && add_archs(options, value, err);
    if (take_valued(options, at, "--pack", &value))
        return check_given(value, word, err) &&
               (LIST_PUSH(options->packs, value) || FAIL_NO_MEMORY(err));
    if (take_valued(options, at, "--profile", &options->trace)) { /* without '=', it is a flag */
        options->profile = true;
        return (options->trace && options->trace[0]) ||
               FAIL(err, ERROR_INVALID, "'%s' needs a file's name", word);
    }

    if (!strchr("elID", word[1]))
        return FAIL(err, ERROR_INVALID, "unrecognized option '%s'", word);
    take_valued(options, at, (char[]){ '-', word[1], '\0' }, &value);
    if (!value)
        return FAIL(err, ERROR_INVALID, "'%s' needs argument", word);
    if (word[1] == 'I' || word[1] == 'D')
        return add_compile_option(options, word[1], value, err);
    return add_step(options, word[1] == 'e' ? STEP_EXECUTE : STEP_REQUIRE, value, err);
}

static bool settle_mode(Options *options, Error *err)
{
    if (options->watch && !options->help && !options->script_path)
        return FAIL(err, ERROR_INVALID, "'--watch' needs a script's file");
    if (options->archs && !options->bake)
        return FAIL(err, ERROR_INVALID, "'--arch' needs '--bake'");
    if (options->watch && options->interactive)
        return FAIL(err, ERROR_INVALID, "'--watch' and '-i' do not go together");
    if (!options->interactive && !options->has_work && !options->script && !options->version) {
        options->interactive = os_file_terminal(stdin).is_terminal;
        options->runs_stdin = !options->interactive;
    }
    const char *choice = options->isolation;
    bool is_chosen = choice && choice[0];
    options->isolate = is_chosen ? !strcmp(choice, "1") : options->interactive || options->watch;
    return !is_chosen || options->isolate || !strcmp(choice, "0") ||
           FAIL(err, ERROR_INVALID, "GPULUA_ISOLATE is '%s', and must be 0 or 1", choice);
}

bool options_parse(int count, char **words, Options *out, Error *err)
{
    *out = (Options){ .count = count, .words = words, .isolation = getenv("GPULUA_ISOLATE") };
    const char *device = getenv("GPULUA_DEVICE");
    out->device = device && device[0] ? device : NULL;
    for (int at = 1; at < count; at++) {
        if (!strcmp(words[at], "--")) {
            out->script = at + 1 < count ? at + 1 : 0;
            out->script_path = words[at + 1];
            break;
        }
        if (words[at][0] != '-' || !words[at][1]) {
            out->script = at;
            out->script_path = words[at][0] == '-' ? NULL : words[at];
            break;
        }
        if (!parse_option(out, &at, err))
            return false;
    }
    return settle_mode(out, err);
}

void options_free(Options *options)
{
    LIST_FREE(options->steps);
    LIST_FREE(options->compile_options);
    LIST_FREE(options->packs);
    arena_free(&options->arena);
}
