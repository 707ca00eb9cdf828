#include "compiler/link/jitlink.h"

#include "compiler/link/symbols.h"
#include "compiler/nvrtc/nvrtc.h"
#include "compiler/source/options.h"
#include "os/library.h"

/* The name and parameters of each function; all return 0 for success. They are declared here so
 * that building gpulua needs no nvJitLink header. */
#define JITLINK_FUNCTIONS(X)                                      \
    X(Create, (void **, uint32_t, const char *const *))           \
    X(Destroy, (void **))                                         \
    X(AddData, (void *, int, const void *, size_t, const char *)) \
    X(Complete, (void *))                                         \
    X(GetLinkedCubinSize, (void *, size_t *))                     \
    X(GetLinkedCubin, (void *, char *))                           \
    X(GetErrorLogSize, (void *, size_t *))                        \
    X(GetErrorLog, (void *, char *))

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): they are parts of a declarator
#define AS_POINTER(id, parameters) int(*id) parameters;
    JITLINK_FUNCTIONS(AS_POINTER)
#undef AS_POINTER
    const LinkTask *task;
    StringList options;
    void *handle;
    Arena *arena;
} JitLink;

static bool load(JitLink *link, Error *err)
{
    const Toolkit *toolkit = &link->task->toolkit;
    if (!*toolkit->linker)
        return FAIL(
            err, ERROR_UNAVAILABLE,
            "linking needs nvJitLink, and there is no libnvJitLink.so.%d beside %s. "
            "Install it, or set GPULUA_CUDA_HOME (in a host, cuda_home) to a toolkit that has it",
            TOOLKIT_MAJOR(toolkit->version), toolkit->library);
#define AS_ENTRY_POINT(id, parameters) { "nvJitLink" #id, offsetof(JitLink, id) },
    static const OsEntryPoint entry_points[] = { JITLINK_FUNCTIONS(AS_ENTRY_POINT) };
#undef AS_ENTRY_POINT
    return os_library_load(toolkit->linker, entry_points, COUNT_OF(entry_points), link, err);
}

static bool list_options(JitLink *link, bool is_partial)
{
    const LinkTask *task = link->task;
    StringList *list = &link->options;
    bool has_lto_ir = false;
    for (size_t i = 0; i < task->input_count; i++)
        has_lto_ir |= task->inputs[i].kind == INPUT_LTO_IR;
    for (size_t i = 0; i < task->option_count; i++)
        if (!option_add(list, task->options[i]))
            return false;
    return option_add(list, arena_format(link->arena, "-arch=%s", task->arch)) &&
           (!has_lto_ir || option_add(list, "-lto")) && (!is_partial || option_add(list, "-r")) &&
           /* nvJitLink's own cache lives in the driver, so using it would call cuInit. */
           (task->toolkit.version < TOOLKIT_VERSION(12, 5) || option_add(list, "-no-cache"));
}

static const char *error_log(const JitLink *link)
{
    Bytes log = bytes_of("");
    bool fetched = link->handle && !nvrtc_fetch(link->handle, link->GetErrorLogSize,
                                                link->GetErrorLog, link->arena, &log);
    return fetched ? log.data : "";
}

static bool add_input(const JitLink *link, const Input *input, Error *err)
{
    /* nvJitLink reads PTX up to its NUL, which the size must include. */
    size_t size = input->contents.size + (input->kind == INPUT_PTX);
    return !link->AddData(link->handle, (int)input->kind, input->contents.data, size,
                          input->name) ||
           FAIL(err, ERROR_COMPILE,
                "cannot link %s: it must hold relocatable device code for %s. Compile it with nvcc "
                "-rdc=true -arch=%s\n%s",
                input->name, link->task->arch, link->task->arch, error_log(link));
}

static bool complete(JitLink *link, Bytes *cubin, Error *err)
{
    if (link->Create(&link->handle, (uint32_t)link->options.count, link->options.items))
        return FAIL(err, ERROR_COMPILE, "nvJitLink refused its options, or the architecture %s\n%s",
                    link->task->arch, error_log(link));
    for (size_t i = 0; i < link->task->input_count; i++)
        if (!add_input(link, &link->task->inputs[i], err))
            return false;
    if (!link->Complete(link->handle))
        return !nvrtc_fetch(link->handle, link->GetLinkedCubinSize, link->GetLinkedCubin,
                            link->arena, cubin) ||
               FAIL_NO_MEMORY(err);
    const char *log = error_log(link);
    if (!symbols_explain_log(log, err))
        error_set(err, ERROR_COMPILE, "linking failed:\n%s", log);
    return false;
}

/* nvJitLink contains the same compilers as NVRTC, so it runs under the same lock. */
bool jitlink_link(const LinkTask *task, bool is_partial, Arena *arena, Bytes *cubin, Error *err)
{
    JitLink link = { .task = task, .arena = arena };
    bool ok = load(&link, err) && (list_options(&link, is_partial) || FAIL_NO_MEMORY(err));
    if (ok) {
        os_lock(&nvrtc_lock);
        ok = complete(&link, cubin, err);
        if (link.handle)
            link.Destroy(&link.handle);
        os_unlock(&nvrtc_lock);
    }
    LIST_FREE(link.options);
    return ok;
}
