#include "compiler/helpers/invocation.h"

#include "base/hash.h"
#include "compiler/helpers/long_integers.h"
#include "compiler/source/options.h"
#include "compiler/source/used_names.h"
#include "program/names.h"

#define PREAMBLE_HEADER STD_SHIM_FOLDER "preamble"

enum { MOST_ATTEMPTS = 8 };

typedef struct {
    const Invocation *invocation;
    StringList options;
    SourceHeaders headers;
    StringList own_types; /* names from the prelude that the user declares differently */
    UsedNames used;
    bool int64_is_long, has_designators;
    Arena arena;
} InvocationSetup;

/* Sets *is_debug if the user's options include -G. */
static bool add_users_options(InvocationSetup *setup, bool wants_debug, bool *is_debug)
{
    const CompileRequest *request = &setup->invocation->task->request;
    for (Option option = { 0 }; option_next(request, &option);) {
        *is_debug |= option.kind == OPTION_DEBUG;
        bool skip =
            (wants_debug && (option.kind == OPTION_CODE_ONLY || option.kind == OPTION_DEBUG)) ||
            (option.kind == OPTION_STRICT && setup->invocation->kind == TASK_SIGNATURES);
        if (!skip && !option_copy(&setup->options, request, option))
            return false;
    }
    return true;
}

/* Under -G, NVRTC before 12.8 gives no location to the calls in a function or lambda that lies
 * wholly in one macro's expansion. Its optimiser then rejects the module as broken, although the
 * code and the types are right. So that check is turned off. */
static bool avoid_debug_info_bug(InvocationSetup *setup)
{
    return setup->invocation->task->toolkit.version >= TOOLKIT_VERSION(12, 8) ||
           (option_add(&setup->options, "-Xnvvm=-Xopt") &&
            option_add(&setup->options, "-Xnvvm=-disable-verify"));
}

/* NVRTC has designated initialisers only in C++20. The other options make the source see C++17, and
 * keep the meanings that it has there. */
static bool allow_designators(StringList *list)
{
    return option_add(list, "-std=c++20") && option_add(list, "-U__cplusplus") &&
           option_add(list, "-D__cplusplus=201703L") && option_add(list, "-Xcudafe=--no_char8_t") &&
           option_add(list, "-Xcudafe=--no_concepts");
}

static bool add_options(InvocationSetup *setup, const char *arch)
{
    const Task *task = setup->invocation->task;
    StringList *list = &setup->options;
    bool for_signatures = setup->invocation->kind == TASK_SIGNATURES;
    bool wants_debug = for_signatures || task->request.unoptimised, is_debug = false;
    const char *target = for_signatures
                             ? arena_format(&setup->arena, "-arch=compute%s", strchr(arch, '_'))
                             : arena_format(&setup->arena, "-arch=%s", arch);
    return add_users_options(setup, wants_debug, &is_debug) && option_add(list, target) &&
           option_add(list, "-default-device") && option_add(list, "-device-int128") &&
           option_add(list, "-modify-stack-limit=false") &&
           (!setup->has_designators || allow_designators(list)) &&
           (!task->request.part || option_add(list, "-rdc=true")) &&
           (!setup->invocation->makes_lto_ir || option_add(list, "-dlto")) &&
           /* This saves a sixth of a small compile. */
           (setup->used.uses_toolkit || option_add(list, "-minimal")) &&
           /* Without this, old releases leave an anonymous struct out of its union. */
           (task->toolkit.version >= TOOLKIT_VERSION(12, 8) ||
            option_add(list, "-Xcudafe=--nonstd_anonymous_unions")) &&
           /* NVRTC's own cache lives in the driver, so it would call cuInit. */
           (task->toolkit.version < TOOLKIT_VERSION(12, 9) || option_add(list, "--no-cache")) &&
           (!wants_debug || option_add(list, "-G")) &&
           (!(wants_debug || is_debug) || avoid_debug_info_bug(setup)) &&
           /* Our -G must not change what the preprocessor sees. */
           (is_debug || option_add(list, wants_debug ? "-U__CUDACC_DEBUG__" : "-lineinfo"));
}

static bool add_headers(InvocationSetup *setup)
{
    const Task *task = setup->invocation->task;
    for (size_t i = 0; i < task->request.header_count; i++)
        if (!LIST_PUSH(setup->headers, task->request.headers[i]))
            return false;
    return LIST_PUSH(setup->headers, (SourceHeader){ PREAMBLE_HEADER, task->preamble }) &&
           used_names_list(&setup->used, &setup->headers, &setup->arena) &&
           std_shims_list(&setup->headers, setup->used.uses_std, &setup->arena) &&
           (!setup->used.uses_toolkit ||
            std_shims_list_for_toolkit(&setup->headers, &task->toolkit, &setup->arena));
}

static void write_prelude(const InvocationSetup *setup, Writer *source)
{
    /* Relocatable code exports __gpulua_anchor, so each source of a link renames it. */
    const CompileRequest *request = &setup->invocation->task->request;
    if (request->part)
        writer_format(source, "#define __gpulua_anchor __gpulua_%016llx\n",
                      (unsigned long long)XXH3_64bits_withSeed(
                          request->source.data, request->source.size, request->part));
    if (setup->int64_is_long)
        writer_add_text(source, "#define __GPULUA_INT64_IS_LONG\n");
    if (!setup->used.uses_system_macros)
        writer_add_text(source, "#define __GPULUA_SKIP_SYSTEM_MACROS\n");
    if (setup->used.uses_toolkit && !setup->used.uses_fast_integers)
        writer_add_text(source, "#define __GPULUA_NARROW_FAST_INTEGERS\n");
    const StringList *own = &setup->own_types;
    for (size_t i = 0; i < own->count; i++)
        writer_format(source, "#define %s __gpulua_%s\n", own->items[i], own->items[i]);
    writer_format(source, "#include <" STD_SHIM_FOLDER "internal/prelude.h>\n");
    if (setup->used.uses_maths && !request->is_built_in)
        writer_format(source, "#include <" STD_SHIM_FOLDER "used/maths>\n");
    if (setup->used.uses_promotions || (setup->used.uses_maths && request->is_built_in))
        writer_format(source, "#include <" STD_SHIM_FOLDER "internal/promotions.h>\n");
    if (setup->used.uses_toolkit && setup->used.uses_fast_integers)
        writer_format(source, "#include <" STD_SHIM_FOLDER "internal/fast_integers.h>\n");
    if (own->count)
        writer_format(source, "#include <" STD_SHIM_FOLDER "cstdint>\n");
    if (setup->used.uses_libcudacxx)
        writer_format(source, "#include <" STD_SHIM_FOLDER "internal/libcudacxx.h>\n");
    if (setup->used.names)
        writer_format(source, "#include <" STD_SHIM_FOLDER "used/prelude>\n");
    for (size_t i = 0; i < own->count; i++)
        writer_format(source, "#undef %s\n", own->items[i]);
    writer_format(source, "#include <" PREAMBLE_HEADER ">\n");
}

static bool can_precompile(const Invocation *invocation)
{
    const Task *task = invocation->task;
    return invocation->precompiled && task->toolkit.version >= TOOLKIT_VERSION(12, 8) &&
           !bytes_find(task->preamble, "#include");
}

static bool attempt(const InvocationSetup *setup, Bytes epilogue, OwnedProgram *owned, Error *err)
{
    const Invocation *invocation = setup->invocation;
    CompileRequest request = invocation->task->request;
    Writer source = { 0 };
    write_prelude(setup, &source);
    size_t prelude_size = source.bytes.count;
    writer_add(&source, request.source);
    writer_add(&source, epilogue);

    request.source = writer_bytes(&source);
    request.options = setup->options.items;
    request.option_count = setup->options.count;
    request.headers = setup->headers.items;
    request.header_count = setup->headers.count;
    /* Compiling a source again for a template or a type does not suggest that it is being
     * edited. */
    bool may_be_edit = !request.instantiation_count && !epilogue.size;
    bool ok;
    if (source.failed)
        ok = FAIL_NO_MEMORY(err);
    else if (can_precompile(invocation))
        ok = pch_compile(invocation->precompiled, &invocation->nvrtc, request, prelude_size,
                         may_be_edit, owned, err);
    else
        ok = nvrtc_compile(&invocation->nvrtc, &request, owned, err);
    writer_free(&source);
    if (*owned->program.log)
        remove_renamed_marks((char *)owned->program.log);
    return ok;
}

/* Sources written for bare NVRTC declare their own int64_t or uint, sometimes differently from the
 * prelude. NVRTC's error then names the type and points into the prelude. Collects those types so
 * that the next attempt can leave them to the user, and returns whether there were any. */
static bool note_own_types(InvocationSetup *setup, const char *log)
{
    const char *place = log;
    size_t count = setup->own_types.count;
    while ((place = strstr(place, " of " BUILT_IN_MARK "/internal/integers.h"))) {
        const char *close = memrchr(log, '"', (size_t)(place++ - log));
        const char *open = close ? memrchr(log, '"', (size_t)(close - log)) : NULL;
        const char *name =
            open ? arena_copy(&setup->arena, open + 1, (size_t)(close - open - 1)) : NULL;
        if (name && !strchr(name, ' ') && !LIST_PUSH(setup->own_types, name))
            return false;
    }
    return setup->own_types.count > count;
}

/* nvcc accepts `{ .x = 1 }` in C++17, but NVRTC only in C++20. Its error has the source's line, and
 * below that a caret under the dot. Returns whether the next attempt will allow them. */
static bool note_designators(InvocationSetup *setup, const char *log)
{
    static const char heading[] = "error: expected an expression\n";
    if (setup->has_designators || option_last_value(&setup->invocation->task->request, "-std"))
        return false;
    for (const char *line = log; !setup->has_designators && (line = strstr(line, heading));) {
        line += strlen(heading);
        size_t length = strcspn(line, "\n");
        size_t column = line[length] ? strspn(line + length + 1, " \t") : length;
        setup->has_designators = column < length && line[column] == '.';
    }
    return setup->has_designators;
}

static bool set_up_and_attempt(InvocationSetup *setup, const char *arch, Bytes epilogue,
                               OwnedProgram *owned, Error *err)
{
    used_names_settle(&setup->used);
    setup->headers.count = 0;
    setup->options.count = 0;
    if (!add_headers(setup) || !add_options(setup, arch))
        return FAIL_NO_MEMORY(err);
    const Toolkit *toolkit = &setup->invocation->task->toolkit;
    if (setup->int64_is_long && setup->used.uses_toolkit &&
        !long_integers_list(&setup->headers, toolkit, &setup->arena, err))
        return false;
    return attempt(setup, epilogue, owned, err);
}

/* An attempt's errors may show that gpulua should declare more, or less. */
static bool attempt_and_revise(InvocationSetup *setup, const char *arch, Bytes epilogue,
                               OwnedProgram *owned, Error *err)
{
    for (int count = 0; count < MOST_ATTEMPTS; count++) {
        if (set_up_and_attempt(setup, arch, epilogue, owned, err))
            return true;
        if (err->kind != ERROR_COMPILE)
            return false;
        const char *log = owned->program.log;
        if (!note_own_types(setup, log) && !note_designators(setup, log) &&
            !used_names_revise(&setup->used, log))
            break;
    }
    return false;
}

/* Whether the errors may come from int64_t being long. The log need not say so, since it may call
 * the type by a name of the user's. */
static bool may_need_long_long(const InvocationSetup *setup, const char *log)
{
    bool is_named = setup->used.uses_int64 || strstr(log, "int64_t") ||
                    (setup->used.uses_toolkit && strstr(log, "long"));
    bool has_other_cause = strstr(log, "\" is undefined") || strstr(log, "catastrophic error");
    return setup->int64_is_long && is_named && (setup->own_types.count || !has_other_cause);
}

/* A source that was written for NVRTC may compile only if int64_t is long long, as when it calls
 * atomicAdd on a uint64_t. If that fails too, the first errors are the ones reported. */
static bool attempt_both_ways(InvocationSetup *setup, const char *arch, Bytes epilogue,
                              OwnedProgram *owned, Error *err)
{
    const Task *task = setup->invocation->task;
    /* A template's arguments, a type or a link may need the toolkit without the source saying so.
     */
    setup->used.uses_toolkit =
        task->request.instantiation_count || task->type_name || task->request.part;
    used_names_read(&setup->used, &task->request, task->preamble, task->type_name);
    setup->int64_is_long = sizeof(long) == sizeof(int64_t) && !task->request.is_built_in;
    if (attempt_and_revise(setup, arch, epilogue, owned, err))
        return true;
    const char *log = owned->program.log;
    if (err->kind != ERROR_COMPILE || !may_need_long_long(setup, log))
        return false;
    setup->int64_is_long = false;
    setup->own_types.count = 0;
    Error second;
    if (attempt_and_revise(setup, arch, epilogue, owned, &second))
        return true;
    if (second.kind != ERROR_COMPILE)
        *err = second;
    owned->program.log = log;
    return false;
}

bool invocation_run(const Invocation *invocation, Bytes epilogue, OwnedProgram *owned, Error *err)
{
    InvocationSetup setup = { .invocation = invocation };
    const char *arch;
    bool ok = nvrtc_choose_arch(&invocation->nvrtc, &invocation->task->request, &setup.arena, &arch,
                                err) &&
              attempt_both_ways(&setup, arch, epilogue, owned, err);
    used_names_free(&setup.used);
    LIST_FREE(setup.options);
    LIST_FREE(setup.headers);
    LIST_FREE(setup.own_types);
    arena_free(&setup.arena);
    return ok;
}
