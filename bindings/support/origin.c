#include "bindings/support/origin.h"

#include "bindings/support/raise.h"
#include "os/file.h"

#include <errno.h>
#include <string.h>

#define FRAMES_SEARCHED 8

bool origin_read(lua_State *L, const char *path, size_t limit, Error *err)
{
    char *data;
    size_t size;
    if (!os_file_read(path, limit, &data, &size, err))
        return false;
    push_and_free(L, data, size);
    return true;
}

HostFiles origin_host_files(lua_State *L)
{
    const State *state = state_find(L);
    return state && state->runtime ? state->runtime->options.compiler.files : (HostFiles){ 0 };
}

bool origin_read_source(lua_State *L, const char *path, size_t limit, uint64_t *version, Error *err)
{
    HostFiles files = origin_host_files(L);
    HostFile file;
    *version = 0;
    if (!files.open)
        return origin_read(L, path, limit, err);
    if (!host_files_read(files, path, limit, &file, err))
        return false;
    if (!file.exists)
        return FAIL(err, ERROR_INVALID, "cannot read %s: " HOST_LACKS_FILE, path);
    *version = file.version;
    push_and_free(L, (char *)file.contents.data, file.contents.size);
    return true;
}

static const char *push_joined(lua_State *L, const char *folder, const char *path)
{
    Arena arena = { 0 };
    const char *joined = path_join_simply(&arena, bytes_of(folder), path);
    char *copy = joined ? strdup(joined) : NULL;
    arena_free(&arena);
    if (!copy)
        raise_message(L, "out of host memory");
    return push_and_free(L, copy, strlen(copy));
}

static const char *push_absolute(lua_State *L, const char *path)
{
    char *absolute = os_path_absolute(path);
    if (!absolute)
        raise_message(L, "cannot make '%s' absolute: %s", path,
                      errno == ENOMEM ? "out of memory" : "the current folder is gone");
    return push_and_free(L, absolute, strlen(absolute));
}

/* The folder ends with a separator. It is empty if the calling chunk did not come from a file, or
 * if the file's name has no folder. */
static const char *push_script_folder(lua_State *L)
{
    lua_Debug frame;
    int level = 0;
    bool is_file = next_user_frame(L, &level, &frame) && frame.source[0] == '@';
    return is_file ? lua_pushlstring(L, frame.source + 1, os_path_folder_length(frame.source + 1))
                   : lua_pushliteral(L, "");
}

const char *origin_beside_script(lua_State *L, const char *path)
{
    const char *joined = push_joined(L, push_script_folder(L), path);
    lua_remove(L, -2);
    return joined;
}

static const char *resolve_for_host(lua_State *L, HostFiles files, const char *path)
{
    const char *beside = origin_beside_script(L, path), *from_root = push_joined(L, "", path);
    bool is_beside = strcmp(beside, from_root) != 0 && host_files_look(files, beside).exists;
    lua_remove(L, is_beside ? -1 : -2);
    return lua_tostring(L, -1);
}

const char *origin_resolve(lua_State *L, const char *path)
{
    HostFiles files = origin_host_files(L);
    if (files.open)
        return resolve_for_host(L, files, path);
    int result = lua_gettop(L) + 1;
    const char *beside = lua_pushfstring(L, "%s%s", push_script_folder(L), path);
    bool is_beside = !os_path_is_absolute(path) && os_file_stamp(beside).kind != OS_MISSING;
    if (is_beside)
        lookup_check_unambiguous(L, path, beside);
    push_absolute(L, is_beside ? beside : path);
    lua_replace(L, result);
    lua_settop(L, result);
    return lua_tostring(L, result);
}

/* Lua turns every line break in a literal into \n. */
static Bytes push_with_plain_breaks(lua_State *L, const char *text)
{
    if (strchr(text, '\r'))
        text = luaL_gsub(L, luaL_gsub(L, text, "\r\n", "\n"), "\r", "\n");
    return (Bytes){ text, strlen(text) };
}

static int find_line(Bytes script, Bytes source, int call_line)
{
    const char *end = script.data + script.size, *counted = script.data;
    int line = 1, best = 0;
    for (const char *at = script.data;
         (at = memmem(at, (size_t)(end - at), source.data, source.size)); at += source.size) {
        for (; counted < at; counted++)
            line += *counted == '\n';
        best = literal_choose_line(best, line, call_line);
    }
    return best;
}

/* Pushes the text of the frame's chunk and returns it. If the text cannot be had, returns NULL and
 * pushes nothing. */
static const char *push_chunk_text(lua_State *L, const lua_Debug *frame)
{
    if (frame->source[0] != '@') {
        bool is_name = frame->source[0] == '=' || !strpbrk(frame->source, "\r\n");
        return is_name ? NULL : lua_pushstring(L, frame->source);
    }
    const char *path = frame->source + 1;
    Error ignored;
    bool is_read = os_file_stamp(path).kind == OS_FILE &&
                   origin_read(L, path, 2 * COMPILER_MAX_SOURCE, &ignored);
    return is_read ? lua_tostring(L, -1) : NULL;
}

/* Returns the line on which `source` starts in the frame's chunk, or 0. `searched` remembers the
 * last chunk that was read, so that several frames of one chunk read it only once. */
static int find_in_frame(lua_State *L, lua_Debug *frame, Bytes source, const char **searched)
{
    if (frame->source == *searched)
        return 0;
    int top = lua_gettop(L);
    const char *script = push_chunk_text(L, frame);
    if (!script)
        return literal_find_line(L, frame, source);
    *searched = frame->source;
    int line = find_line(push_with_plain_breaks(L, script), source, frame->currentline);
    lua_settop(L, top);
    return line;
}

void origin_locate(lua_State *L, CompileRequest *request)
{
    request->folder = origin_host_files(L).open
                          ? origin_beside_script(L, "")
                          : push_absolute(L, lua_pushfstring(L, "%s.", push_script_folder(L)));
    lua_Debug frame;
    const char *searched = NULL;
    for (int level = 0, tries = 0;
         request->source.size && tries < FRAMES_SEARCHED && next_user_frame(L, &level, &frame);
         tries++) {
        int line = find_in_frame(L, &frame, request->source, &searched);
        if (line) {
            request->path =
                lua_pushstring(L, frame.source[0] == '@' ? frame.source + 1 : frame.short_src);
            request->first_line = line;
            return;
        }
    }
}
