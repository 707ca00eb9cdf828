#include "bindings/capi/options.h"

#include "bindings/open.h"
#include "bindings/support/origin.h"
#include "bindings/support/raise.h"
#include "os/file.h"

#include <math.h>

/* The host's functions. The registry keeps this for as long as the state lives. */
typedef struct {
    void (*log)(void *user, const char *text);
    bool (*read_file)(void *user, const char *path, gpulua_file *file);
    void *user;
} HostFunctions;

static void log_line(void *user, const char *text)
{
    const HostFunctions *host = user;
    host->log(host->user, text);
}

static void log_bytes(void *user, const char *text, size_t size)
{
    char *terminated = strndup(text, size);
    if (terminated)
        log_line(user, terminated);
    free(terminated);
}

static bool open_file(void *user, const char *path, bool needs_contents, HostFile *out, Error *err)
{
    const HostFunctions *host = user;
    gpulua_file file = { .needs_data = needs_contents };
    bool exists = host->read_file(host->user, path, &file);
    Bytes contents = file.data ? (Bytes){ file.data, file.size } : bytes_of("");
    *out = (HostFile){ exists, file.version, contents, file.release, file.user };
    if (file.error)
        error_set(err, ERROR_SYSTEM, "%s", file.error);
    else if (exists && needs_contents && contents.size != file.size)
        error_set(err, ERROR_INVALID, "the host's read_file gave a size of %zu, but no data",
                  file.size);
    else
        return true;
    host_file_release(out);
    return false;
}

static void connect_functions(lua_State *L, const gpulua_options *given, RuntimeOptions *options)
{
    HostFunctions *host = lua_newuserdatauv(L, sizeof *host, 0);
    *host = (HostFunctions){ given->log, given->read_file, given->user };
    luaL_ref(L, LUA_REGISTRYINDEX);
    if (given->log) {
        options->backend.user = host;
        options->backend.print = log_bytes;
        options->notice = options->warning = log_line;
    }
    if (given->read_file)
        options->compiler.files = (HostFiles){ open_file, host };
}

static void add_include_folders(lua_State *L, const char *const *folders, RuntimeOptions *options)
{
    size_t count = 0;
    while (folders[count])
        count++;
    const char **flags = lua_newuserdatauv(L, count * sizeof *flags, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_checkstack(L, LUA_MINSTACK, "too many include folders");
        const char *folder = *folders[i] ? folders[i] : ".";
        flags[i] = lua_pushfstring(
            L, "-I%s", options->compiler.files.open ? folder : origin_resolve(L, folder));
    }
    options->compile_options = flags;
    options->compile_option_count = count;
}

/* Returns the path as an absolute one, since the host may change its current folder later. */
static const char *check_helper(lua_State *L, const char *given)
{
    const char *path = origin_resolve(L, given);
    OsFileKind kind = os_file_stamp(path).kind;
    if (kind != OS_FILE)
        raise_message(L, "helper must be the path of the gpulua command, but %s %s", path,
                      kind == OS_MISSING ? "does not exist" : "is not a file");
    return path;
}

static void check_values(lua_State *L, const gpulua_options *given)
{
    if (given->threads < 0)
        raise_message(L, "threads must not be negative, but is %d", given->threads);
    if (!isfinite(given->time_limit) || given->time_limit < 0)
        raise_message(L, "time_limit must be a positive number of seconds or 0, not %g",
                      given->time_limit);
    if (given->helper && !*given->helper)
        raise_message(L, "helper is empty; give the path of the gpulua command, or null");
    if (given->cuda_home && !*given->cuda_home)
        raise_message(L, "cuda_home is empty; give a toolkit's folder, or null");
    if (given->pack_size && !given->pack)
        raise_message(L, "pack_size is %zu, but pack is null", given->pack_size);
    if (given->isolate && !given->helper)
        raise_message(L, "isolate needs helper, the path of the gpulua command");
    if (given->time_limit && !given->helper)
        raise_message(L, "time_limit needs helper, the path of the gpulua command, because only a "
                         "compile in another process can be stopped");
    if (given->isolate && (given->context || given->stream))
        raise_message(L, "isolate runs kernels in another process, so it cannot use the host's %s",
                      given->context ? "context" : "stream");
}

RuntimeOptions options_from_host(lua_State *L, const gpulua_options *given)
{
    if (state_is_open(L))
        raise_message(L, "gpulua is already open in this state, so it cannot take options");
    check_values(L, given);
    const char *helper = given->helper ? check_helper(L, given->helper) : NULL;
    RuntimeOptions options = {
        .device = given->device,
        .backend = { .context = given->context,
                     .stream = given->stream,
                     .worker = given->isolate ? helper : NULL,
                     .threads = given->threads,
                     .time_limit = given->time_limit },
        .compiler = { .cache_dir = given->cache_dir,
                      .pack = { given->pack, given->pack_size },
                      .cuda_home = given->cuda_home ? origin_resolve(L, given->cuda_home) : NULL,
                      .helper = helper },
        .memory_limit = given->memory_limit,
    };
    connect_functions(L, given, &options);
    if (given->include_dirs)
        add_include_folders(L, given->include_dirs, &options);
    return options;
}
