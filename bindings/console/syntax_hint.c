#include "bindings/console/console.h"

void console_add_syntax_hint(lua_State *L, const char *text)
{
    const char *end = text;
    for (const char *start; (start = strstr(end, "[[")) && (end = strstr(start + 2, "]]"));) {
        int open = 0, line = 1;
        for (const char *at = start + 2; at < end; at++)
            open += (*at == '[') - (*at == ']');
        if (open <= 0)
            continue;
        for (const char *at = text; at < end; at++)
            line += *at == '\n';
        lua_pushfstring(
            L, "\nhint: the ']]' on line %d ends the [[ string early; quote CUDA with [=[ and ]=]",
            line);
        lua_concat(L, 2);
        return;
    }
}

int console_load_text(lua_State *L, const char *text, size_t size, const char *name)
{
    int status = luaL_loadbuffer(L, text, size, name);
    if (status == LUA_ERRSYNTAX)
        console_add_syntax_hint(L, text);
    return status;
}
