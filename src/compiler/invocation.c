#include "compiler/invocation.h"

#include "compiler/options.h"
#include "compiler/snapshot.h"
#include "compiler/stand_ins.h"

typedef struct {
    const Invocation *invocation;
    StringList options;
    LIST(SourceHeader) headers;
    StringList own_types; /* names from the prelude that the user declares differently */
    Arena arena;
} Setup;

static bool add_option(Setup *setup, const char *option)
{
    return option && LIST_PUSH(setup->options, option);
}

/* Sets *is_debug if they include -G. */
static bool add_users_options(Setup *setup, bool wants_debug, bool *is_debug)
{
    const CompileRequest *request = &setup->invocation->task->request;
    for (size_t i = 0; i < request->option_count;) {
        Option option = option_at(request, i);
        *is_debug |= option.kind == OPTION_DEBUG;
        bool skip = wants_debug && (option.kind == OPTION_CODE_ONLY || option.kind == OPTION_DEBUG);
        for (size_t end = i + option.width; i < end; i++)
            if (!skip && !add_option(setup, request->options[i]))
                return false;
    }
    return true;
}

static bool add_options(Setup *setup, const char *arch)
{
    const Task *task = setup->invocation->task;
    bool for_signatures = setup->invocation->kind == TASK_SIGNATURES;
    bool wants_debug = for_signatures || task->request.unoptimised, is_debug = false;
    const char *target = for_signatures
                             ? arena_format(&setup->arena, "-arch=compute%s", strchr(arch, '_'))
                             : arena_format(&setup->arena, "-arch=%s", arch);
    return add_users_options(setup, wants_debug, &is_debug) && add_option(setup, target) &&
           add_option(setup, "-default-device") && add_option(setup, "-device-int128") &&
           add_option(setup, "-modify-stack-limit=false") &&
           /* NVRTC's own cache lives in the driver, so it would call cuInit. */
           (task->toolkit.version < TOOLKIT_VERSION(12, 9) || add_option(setup, "--no-cache")) &&
           (!wants_debug || add_option(setup, "-G")) &&
           /* Our -G must not change what the preprocessor sees. */
           (is_debug || add_option(setup, wants_debug ? "-U__CUDACC_DEBUG__" : "-lineinfo"));
}

static bool has_header(const CompileRequest *request, const char *name)
{
    for (size_t i = 0; i < request->header_count; i++)
        if (!strcmp(request->headers[i].name, name))
            return true;
    return false;
}

static bool add_headers(Setup *setup)
{
    const CompileRequest *request = &setup->invocation->task->request;
    const SourceHeader *stand_ins;
    size_t count;
    bool ok = stand_ins_list(&setup->arena, &stand_ins, &count);
    for (size_t i = 0; ok && i < request->header_count; i++)
        ok = LIST_PUSH(setup->headers, request->headers[i]);
    for (size_t i = 0; ok && i < count; i++)
        ok = has_header(request, stand_ins[i].name) || LIST_PUSH(setup->headers, stand_ins[i]);
    return ok;
}

static void write_prelude(const Setup *setup, Buffer *source)
{
    const StringList *own = &setup->own_types;
    for (size_t i = 0; i < own->count; i++)
        buffer_format(source, "#define %s __gpulua_%s\n", own->items[i], own->items[i]);
    buffer_format(source, "#include <" STAND_IN_PRELUDE ">\n%s",
                  own->count ? "#include <cstdint>\n" : "");
    for (size_t i = 0; i < own->count; i++)
        buffer_format(source, "#undef %s\n", own->items[i]);
    buffer_format(source, "#include <" SNAPSHOT_PRE_INCLUDES ">\n");
}

static bool attempt(const Setup *setup, Bytes epilogue, OwnedProgram *owned, Error *err)
{
    CompileRequest request = setup->invocation->task->request;
    Buffer source = { 0 };
    write_prelude(setup, &source);
    buffer_add(&source, request.source);
    buffer_add(&source, epilogue);
    request.source = buffer_bytes(&source);
    request.options = setup->options.items;
    request.option_count = setup->options.count;
    request.headers = setup->headers.items;
    request.header_count = setup->headers.count;
    bool ok = source.failed ? FAIL_NO_MEMORY(err)
                            : nvrtc_compile(&setup->invocation->nvrtc, &request, owned, err);
    buffer_free(&source);
    return ok;
}

/* Sources written for bare NVRTC declare their own int64_t or uint, not always as the prelude
 * does. A clash names the type and points into the prelude. Whether there was one. */
static bool yield_clashing_types(Setup *setup, const char *log)
{
    const char *place = log;
    while ((place = strstr(place, " of " BUILT_IN_MARK "/gpulua/integers.h"))) {
        const char *close = memrchr(log, '"', (size_t)(place++ - log));
        const char *open = close ? memrchr(log, '"', (size_t)(close - log)) : NULL;
        const char *name =
            open ? arena_copy(&setup->arena, open + 1, (size_t)(close - open - 1)) : NULL;
        if (name && !strchr(name, ' ') && !LIST_PUSH(setup->own_types, name))
            return false;
    }
    return setup->own_types.count > 0;
}

bool invocation_run(const Invocation *invocation, Bytes epilogue, OwnedProgram *owned, Error *err)
{
    Setup setup = { .invocation = invocation };
    const char *arch =
        nvrtc_choose_arch(&invocation->nvrtc, &invocation->task->request, &setup.arena, err);
    bool ok = arch && ((add_options(&setup, arch) && add_headers(&setup)) || FAIL_NO_MEMORY(err));
    if (ok && !attempt(&setup, epilogue, owned, err))
        ok = yield_clashing_types(&setup, owned->program.log) &&
             attempt(&setup, epilogue, owned, err);
    LIST_FREE(setup.options);
    LIST_FREE(setup.headers);
    LIST_FREE(setup.own_types);
    arena_free(&setup.arena);
    return ok;
}
