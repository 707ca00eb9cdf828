#include "compiler/nvrtc/nvrtc.h"

#include "os/library.h"
#include "os/signals.h"
#include "os/thread.h"

#include <limits.h>
#include <stdio.h>

enum { RESULT_OUT_OF_MEMORY = 1, RESULT_INVALID_OPTION = 5, RESULT_COMPILATION = 6 };

OsMutex nvrtc_lock = OS_MUTEX_INIT;

bool nvrtc_load(Nvrtc *nvrtc, const Toolkit *toolkit, Error *err)
{
#define AS_ENTRY(id, result, parameters) { "nvrtc" #id, offsetof(Nvrtc, id) },
    static const OsEntryPoint entries[] = { NVRTC_FUNCTIONS(AS_ENTRY) };
    /* Loading has a lock of its own, because a compile may hold nvrtc_lock for seconds. */
    static OsMutex loading = OS_MUTEX_INIT;
    os_lock(&loading);
    /* NVRTC opens its builtins by their bare file name, which works once they are loaded. */
    bool loaded = os_library_load(toolkit->builtins, NULL, 0, NULL, err) &&
                  os_library_load(toolkit->library, entries, COUNT_OF(entries), nvrtc, err);
    os_unlock(&loading);
    if (!loaded)
        error_prepend(err, "cannot load NVRTC from %s: ", toolkit->library);
    return loaded;
}

int nvrtc_arch_number(const char *arch)
{
    bool is_well_formed = starts_with(arch, "sm_") || starts_with(arch, "compute_");
    long number = is_well_formed ? strtol(strchr(arch, '_') + 1, NULL, 10) : 0;
    return number > 0 && number <= INT_MAX ? (int)number : 0;
}

bool nvrtc_choose_arch(const Nvrtc *nvrtc, const CompileRequest *request, Arena *arena,
                       const char **arch, Error *err)
{
    int count = 0;
    nvrtc->GetNumSupportedArchs(&count);
    int *known = arena_alloc(arena, (size_t)count, sizeof *known);
    if (!known)
        return FAIL_NO_MEMORY(err);
    nvrtc->GetSupportedArchs(known);

    int wanted = nvrtc_arch_number(request->arch), nearest = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted)
            nearest = MAX(nearest, known[i]);
    if (nearest && (nearest == wanted || request->any_arch)) {
        *arch = nearest == wanted ? request->arch : arena_format(arena, "compute_%d", nearest);
        return *arch || FAIL_NO_MEMORY(err);
    }
    error_set(err, ERROR_INVALID, "this NVRTC cannot compile for the architecture \"%s\"; it knows",
              request->arch);
    for (int i = 0; i < count; i++)
        error_append(err, " sm_%d", known[i]);
    return false;
}

static int create(const Nvrtc *nvrtc, const CompileRequest *request, void **program)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/source", request->folder ? request->folder : "gpulua");
    size_t count = request->header_count;
    const char **strings = calloc(2 * count + 1, sizeof *strings);
    if (!strings)
        return RESULT_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        strings[i] = request->headers[i].text.data;
        strings[count + i] = request->headers[i].name;
    }
    int result = nvrtc->CreateProgram(program, request->source.data, name, (int)count, strings,
                                      strings + count);
    free(strings);
    for (size_t i = 0; !result && i < request->instantiation_count; i++)
        result = nvrtc->AddNameExpression(*program, request->instantiations[i]);
    return result;
}

/* During its first compile NVRTC installs signal handlers that call exit, and afterwards restores
 * the old handlers without their flags. The guard undoes both. Later compiles install nothing, so
 * they go without the guard, which would poll from start to end. */
static int run(const Nvrtc *nvrtc, const CompileRequest *request, void *program)
{
    enum { MOST_LIBRARIES = 4 };
    static Nvrtc settled[MOST_LIBRARIES]; /* have completed a compile; under nvrtc_lock */
    static size_t settled_count;
    for (size_t i = 0; i < settled_count; i++)
        if (nvrtc->CompileProgram == settled[i].CompileProgram)
            return nvrtc->CompileProgram(program, (int)request->option_count, request->options);
    OsSignalGuard guard;
    os_signal_guard_begin(&guard);
    int result = nvrtc->CompileProgram(program, (int)request->option_count, request->options);
    os_signal_guard_end(&guard);
    if (!result && settled_count < MOST_LIBRARIES)
        settled[settled_count++] = *nvrtc;
    return result;
}

int nvrtc_fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                Arena *arena, Bytes *out)
{
    size_t size = 0;
    int result = get_size(program, &size);
    if (result || !size)
        return result;
    char *data = arena_alloc(arena, size + 1, 1);
    if (!data)
        return RESULT_OUT_OF_MEMORY;
    *out = (Bytes){ data, size };
    return get(program, data);
}

static int fetch_instantiations(const Nvrtc *nvrtc, const CompileRequest *request, void *program,
                                OwnedProgram *owned)
{
    const char **symbols =
        arena_alloc(&owned->arena, request->instantiation_count, sizeof *symbols);
    int result = symbols ? 0 : RESULT_OUT_OF_MEMORY;
    for (size_t i = 0; !result && i < request->instantiation_count; i++) {
        result = nvrtc->GetLoweredName(program, request->instantiations[i], &symbols[i]);
        if (!result)
            symbols[i] = arena_format(&owned->arena, "%s", symbols[i]);
        if (!result && !symbols[i])
            result = RESULT_OUT_OF_MEMORY;
    }
    owned->program.instantiated = symbols;
    owned->instantiated_count = request->instantiation_count;
    return result;
}

static int compile(const Nvrtc *nvrtc, const CompileRequest *request, void *program,
                   OwnedProgram *owned)
{
    Program *out = &owned->program;
    Arena *arena = &owned->arena;
    int result = run(nvrtc, request, program);
    Bytes log = bytes_of("");
    int fetched = nvrtc_fetch(program, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog, arena, &log);
    out->log = log.data;
    if (result || fetched)
        return result ? result : fetched;
    result = nvrtc_fetch(program, nvrtc->GetPTXSize, nvrtc->GetPTX, arena, &out->ptx);
    if (!result)
        result = nvrtc_fetch(program, nvrtc->GetLTOIRSize, nvrtc->GetLTOIR, arena, &owned->lto_ir);
    if (!result)
        result = nvrtc_fetch(program, nvrtc->GetCUBINSize, nvrtc->GetCUBIN, arena, &out->cubin);
    if (result)
        return result;
    out->ptx = bytes_of(out->ptx.data);
    return fetch_instantiations(nvrtc, request, program, owned);
}

bool nvrtc_compile(const Nvrtc *nvrtc, const CompileRequest *request, OwnedProgram *owned,
                   Error *err)
{
    void *program = NULL;
    os_lock(&nvrtc_lock);
    int result = create(nvrtc, request, &program);
    if (!result)
        result = compile(nvrtc, request, program, owned);
    if (program)
        nvrtc->DestroyProgram(&program);
    os_unlock(&nvrtc_lock);

    if (result == RESULT_OUT_OF_MEMORY)
        return FAIL_NO_MEMORY(err);
    if (result && strstr(owned->program.log, "catastrophic error: out of memory"))
        return FAIL(err, ERROR_HOST_MEMORY, "%s: the compiler ran out of memory", request->path);
    bool is_users_fault = result == RESULT_COMPILATION || result == RESULT_INVALID_OPTION;
    return !result || FAIL(err, is_users_fault ? ERROR_COMPILE : ERROR_SYSTEM, "%s\n%s",
                           nvrtc->GetErrorString(result), owned->program.log);
}
