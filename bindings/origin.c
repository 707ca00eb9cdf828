#include "bindings/origin.h"

#include "bindings/raise.h"
#include "os/file.h"

#include <string.h>

#define FRAMES_SEARCHED 8

const char *push_and_free(lua_State *L, char *data, size_t size)
{
    bool pushed = compat_try_push_string(L, data, size);
    free(data);
    if (!pushed)
        lua_error(L);
    return lua_tostring(L, -1);
}

bool origin_read(lua_State *L, const char *path, size_t limit, Error *err)
{
    char *data;
    size_t size;
    return os_file_read(path, limit, &data, &size, err) && push_and_free(L, data, size);
}

static const char *push_absolute(lua_State *L, const char *path)
{
    char *absolute = os_path_absolute(path);
    if (!absolute)
        raise_message(L, "cannot make '%s' absolute: the current folder is gone", path);
    return push_and_free(L, absolute, strlen(absolute));
}

/* With its last separator; empty if the caller is no file, or is one in the current folder. */
static const char *push_script_folder(lua_State *L)
{
    lua_Debug frame;
    int level = 0;
    bool is_file = next_user_frame(L, &level, &frame) && frame.source[0] == '@';
    return is_file ? lua_pushlstring(L, frame.source + 1, os_path_folder_length(frame.source + 1))
                   : lua_pushliteral(L, "");
}

const char *origin_resolve(lua_State *L, const char *path)
{
    int result = lua_gettop(L) + 1;
    const char *beside = lua_pushfstring(L, "%s%s", push_script_folder(L), path);
    bool is_beside = !os_path_is_absolute(path) && os_file_stamp(beside).kind != OS_MISSING;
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

/* Of several equal literals, the one meant is the last to start by the line of the call. */
static int find_line(Bytes script, Bytes source, int call_line)
{
    const char *end = script.data + script.size, *counted = script.data;
    int line = 1, best = 0;
    for (const char *at = script.data;
         (at = memmem(at, (size_t)(end - at), source.data, source.size)); at += source.size) {
        for (; counted < at; counted++)
            line += *counted == '\n';
        if (best && line > call_line + 1)
            break;
        best = line;
    }
    return best;
}

static int find_in_chunk(lua_State *L, const lua_Debug *frame, Bytes source)
{
    int top = lua_gettop(L), line = 0;
    const char *script = frame->source[0] == '=' ? NULL : frame->source;
    Error ignored;
    if (frame->source[0] == '@') {
        const char *path = frame->source + 1;
        bool found = os_file_stamp(path).kind == OS_FILE &&
                     origin_read(L, path, 2 * COMPILER_MAX_SOURCE, &ignored);
        script = found ? lua_tostring(L, -1) : NULL;
    }
    if (script)
        line = find_line(push_with_plain_breaks(L, script), source, frame->currentline);
    lua_settop(L, top);
    return line;
}

void origin_locate(lua_State *L, CompileRequest *request)
{
    request->folder = push_absolute(L, lua_pushfstring(L, "%s.", push_script_folder(L)));
    lua_Debug frame;
    const char *searched = NULL;
    for (int level = 0, tries = 0;
         request->source.size && tries < FRAMES_SEARCHED && next_user_frame(L, &level, &frame);
         tries++) {
        int line = frame.source == searched ? 0 : find_in_chunk(L, &frame, request->source);
        searched = frame.source;
        if (line) {
            request->path =
                lua_pushstring(L, frame.source[0] == '@' ? frame.source + 1 : frame.short_src);
            request->first_line = line;
            return;
        }
    }
}
