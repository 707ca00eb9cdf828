#include "compiler/link/parts.h"

#include "compiler/source/options.h"

typedef struct {
    const char *nvrtc_name, *linker_name;
    bool by_default, with_fast_math;
} ArithmeticOption;

static const ArithmeticOption arithmetic[] = {
    { "-ftz", "-ftz", false, true },
    { "-prec-div", "-prec-div", true, false },
    { "-prec-sqrt", "-prec-sqrt", true, false },
    { "-fmad", "-fma", true, true },
};

/* Options that are passed on with their values: NVRTC's name, and then nvJitLink's. */
static const char *const passed_on[][2] = {
    { "-maxrregcount", "-maxrregcount" },
    { "-Xptxas", "-Xptxas" },
    { "-split-compile", "-split-compile" },
    { "-jtd", "-jump-table-density" },
    { "-device-stack-protector", "-Xptxas=--device-stack-protector" },
};

static bool is_on(const CompileRequest *request, const ArithmeticOption *setting)
{
    const char *value = option_last_value(request, setting->nvrtc_name);
    if (value)
        return !strcmp(value, "true") || !strcmp(value, "1");
    return option_last_value(request, "-use_fast_math") ? setting->with_fast_math
                                                        : setting->by_default;
}

/* Translates NVRTC's options into nvJitLink's. With link-time optimisation (LTO), and for PTX
 * inputs, the linker generates the machine code, so it needs the options that affect that. */
static bool list_options(const CompileRequest *module, StringList *list, Arena *arena)
{
    bool ok = option_add(list, option_last_value(module, "-G") ? "-g" : "-lineinfo");
    for (size_t i = 0; ok && i < COUNT_OF(arithmetic); i++)
        ok = option_add(list, arena_format(arena, "%s=%d", arithmetic[i].linker_name,
                                           is_on(module, &arithmetic[i])));
    for (Option option = { 0 }; ok && option_next(module, &option);)
        for (size_t i = 0; i < COUNT_OF(passed_on); i++)
            if (!strcmp(option.name, passed_on[i][0]))
                ok = option_add(list, arena_format(arena, "%s=%s", passed_on[i][1],
                                                   *option.value ? option.value : "true"));
    return ok;
}

/* Whether the module asks for LTO, and the source's options would have the same effect under it. */
static bool suits_lto(const CompileRequest *module, const CompileRequest *source)
{
    /* nvJitLink 13.0 documents an option for the stack protector under LTO, but refuses it. */
    const char *protects = option_last_value(source, "-device-stack-protector");
    if (!option_last_value(module, "-dlto") || (protects && strcmp(protects, "false") != 0))
        return false;
    for (size_t i = 0; i < COUNT_OF(arithmetic); i++)
        if (is_on(module, &arithmetic[i]) != is_on(source, &arithmetic[i]))
            return false;
    return true;
}

/* A walk over a module's inputs, the inputs of those, and so on. */
typedef struct {
    Parts *parts;
    const CompileRequest *module;
    Dependencies *files;
    LIST(LinkInput) seen;
    Error *err;
} InputWalk;

static InputKind kind_of_file(const char *path)
{
    static const char *const suffixes[] = {
        [INPUT_CUBIN] = ".cubin",   [INPUT_PTX] = ".ptx",  [INPUT_LTO_IR] = ".ltoir",
        [INPUT_FATBIN] = ".fatbin", [INPUT_OBJECT] = ".o", [INPUT_ARCHIVE] = ".a",
    };
    for (InputKind kind = INPUT_CUBIN; kind < COUNT_OF(suffixes); kind++)
        if (os_path_has_suffix(path, suffixes[kind]))
            return kind;
    return INPUT_SOURCE;
}

/* Copies the request's source, since a file's contents last only for the call. */
static bool add_part(InputWalk *walk, CompileRequest request, InputKind kind)
{
    Parts *parts = walk->parts;
    const CompileRequest *module = walk->module;
    if (kind == INPUT_LTO_IR && !option_last_value(module, "-dlto"))
        return FAIL(walk->err, ERROR_INVALID, "to link %s, add options = { \"-dlto\" }",
                    request.path);
    const char *name = request.first_line > 1
                           ? arena_format(&parts->arena, "%s:%d", request.path, request.first_line)
                           : arena_format(&parts->arena, "%s", request.path);
    request.source.data = arena_copy(&parts->arena, request.source.data, request.source.size);
    if (!name || !request.source.data ||
        !LIST_PUSH(parts->inputs,
                   (Input){ .name = name, .kind = kind, .contents = request.source }))
        return FAIL_NO_MEMORY(walk->err);
    request.part = parts->inputs.count;
    request.is_for_lto = suits_lto(module, &request);
    request.arch = module->arch;
    request.any_arch = module->any_arch;
    request.driver_cuda_version = module->driver_cuda_version;
    request.earlier_files = module->earlier_files;
    request.unoptimised = module->unoptimised;
    request.in_background = module->in_background;
    request.time_limit = module->time_limit;
    return kind != INPUT_SOURCE || LIST_PUSH(parts->sources, request) || FAIL_NO_MEMORY(walk->err);
}

static bool add_file(InputWalk *walk, const char *path, CompileRequest request)
{
    char *contents;
    if (!dependencies_read(walk->files, path, &contents, &request.source.size, walk->err))
        return false;
    if (!contents)
        return FAIL(walk->err, ERROR_INVALID, "cannot link %s: there is no such file", path);
    request.source.data = contents;
    request.path = path;
    request.first_line = 1;
    request.folder = arena_copy(&walk->parts->arena, path, os_path_folder_length(path));
    request.is_image = false;
    request.instantiation_count = 0;
    bool ok =
        request.folder ? add_part(walk, request, kind_of_file(path)) : FAIL_NO_MEMORY(walk->err);
    free(contents);
    return ok;
}

static bool was_seen(const InputWalk *walk, LinkInput link)
{
    for (size_t i = 0; i < walk->seen.count; i++) {
        LinkInput seen = walk->seen.items[i];
        if (link.path && seen.path ? !strcmp(link.path, seen.path)
                                   : link.request && link.request == seen.request)
            return true;
    }
    return false;
}

/* An input that is reached twice is linked once. */
static bool add_links(InputWalk *walk, const CompileRequest *request)
{
    for (size_t i = 0; i < request->link_count; i++) {
        LinkInput link = request->links[i];
        if (was_seen(walk, link))
            continue;
        if (!LIST_PUSH(walk->seen, link))
            return FAIL_NO_MEMORY(walk->err);
        const CompileRequest *settings = link.request ? link.request : request;
        bool added = link.path ? add_file(walk, link.path, *settings)
                               : add_part(walk, *settings, INPUT_SOURCE);
        if (!added || (link.request && !add_links(walk, link.request)))
            return false;
    }
    return true;
}

bool parts_gather(Parts *parts, const CompileRequest *module, Dependencies *files, Error *err)
{
    const char *arch = arena_format(&parts->arena, "%s", module->arch);
    if (!arch || !list_options(module, &parts->options, &parts->arena))
        return FAIL_NO_MEMORY(err);
    InputWalk walk = { .parts = parts, .module = module, .files = files, .err = err };
    InputKind kind = module->is_image ? kind_of_file(module->path) : INPUT_SOURCE;
    bool ok = add_part(&walk, *module, kind) && add_links(&walk, module);
    LIST_FREE(walk.seen);
    parts->task = (LinkTask){ .arch = arch,
                              .options = parts->options.items,
                              .option_count = parts->options.count,
                              .inputs = parts->inputs.items,
                              .input_count = parts->inputs.count,
                              .may_be_library = !module->link_count };
    return ok;
}

void parts_free(Parts *parts)
{
    LIST_FREE(parts->sources);
    LIST_FREE(parts->inputs);
    LIST_FREE(parts->options);
    arena_free(&parts->arena);
}
