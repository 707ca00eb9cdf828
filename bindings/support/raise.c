#include "bindings/support/raise.h"

#include "base/util.h"
#include "bindings/support/array_box.h"
#include "core/devices/lifetime.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool next_user_frame(lua_State *L, int *level, lua_Debug *frame)
{
    while (lua_getstack(L, (*level)++, frame) && lua_getinfo(L, "Sl", frame))
        if (frame->currentline > 0 && !starts_with(frame->source, EMBEDDED_CHUNK_PREFIX))
            return true;
    return false;
}

static _Noreturn void raise_text(lua_State *L, const char *text)
{
    const State *state = state_find(L);
    if (state && state->before_raise)
        state->before_raise(text);
    lua_Debug frame;
    int level = 0;
    if (next_user_frame(L, &level, &frame))
        lua_pushfstring(L, "%s:%d: %s", frame.short_src, frame.currentline, text);
    else
        lua_pushstring(L, text);
    lua_error(L);
    __builtin_unreachable();
}

void raise_error(lua_State *L, const Error *err)
{
    const State *state = error_lost_work(err) ? state_find(L) : NULL;
    if (state && state->runtime)
        runtime_note_reported(state->runtime, err);
    raise_text(L, err->message);
}

void raise_message(lua_State *L, const char *format, ...)
{
    Error err;
    va_list args;
    va_start(args, format);
    // NOLINTNEXTLINE(*valist*): it has been started
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    raise_text(L, err.message);
}

Runtime *check_runtime(lua_State *L)
{
    Runtime *runtime = state_of(L)->runtime;
    if (!runtime)
        raise_message(L, "gpulua has already closed, along with its Lua state");
    if (!runtime->is_used)
        runtime_await_warm_up(runtime);
    return runtime;
}

void raise_type(lua_State *L, int index, const char *expected)
{
    lua_Debug call = { 0 };
    if (lua_getstack(L, 0, &call))
        lua_getinfo(L, "n", &call);
    bool is_method = call.namewhat && !strcmp(call.namewhat, "method");
    bool is_field = call.namewhat && !strcmp(call.namewhat, "field");
    /* `expected` may have been pushed where a missing argument would be. */
    bool is_missing = index > lua_gettop(L) ||
                      (lua_type(L, index) == LUA_TSTRING && lua_tostring(L, index) == expected);
    raise_message(L, "bad argument #%d%s%s%s: expected %s, got %s%s", index - is_method,
                  call.name ? " to '" : "", call.name ? call.name : "", call.name ? "'" : "",
                  expected, is_missing ? "nothing" : describe_value(L, index).text,
                  is_missing && is_field && index == 1 && !lua_isnone(L, 1)
                      ? " (a method is called with ':')"
                      : "");
}

const char *article_for(const char *class_name)
{
    return strchr("aeiouAEIOU", class_name[0]) ? "an" : "a";
}

Description describe_value(lua_State *L, int index)
{
    const State *state = state_find(L);
    Description out;
    const ArrayBox *box = array_test_any(L, state, index);
    const char *class_name = NULL;
    for (ClassId id = 0; id < CLASS_COUNT && !class_name; id++)
        if (object_test(L, state, index, id))
            class_name = state->classes[id].class->name;
    int type = lua_type(L, index);
    if (box && !box->handle.is_usable)
        snprintf(out.text, sizeof out.text, "a freed %s", class_name);
    else if (box && box->handle.class == CLASS_ARRAY)
        snprintf(out.text, sizeof out.text, "an array of %.900s", array_describe(&box->array).text);
    else if (box)
        snprintf(out.text, sizeof out.text, "an element of type %s", box->array.dtype->name);
    else if (class_name)
        snprintf(out.text, sizeof out.text, "%s %s", article_for(class_name), class_name);
    else if (lua_isinteger(L, index))
        snprintf(out.text, sizeof out.text, "the number %lld", (long long)lua_tointeger(L, index));
    else if (type == LUA_TNUMBER)
        snprintf(out.text, sizeof out.text, "the number %.15g", lua_tonumber(L, index));
    else if (type == LUA_TSTRING)
        snprintf(out.text, sizeof out.text, "the string \"%.40s%s\"", lua_tostring(L, index),
                 lua_rawlen(L, index) > 40 ? "..." : "");
    else if (type == LUA_TBOOLEAN)
        snprintf(out.text, sizeof out.text, "the boolean %s",
                 lua_toboolean(L, index) ? "true" : "false");
    else if (type == LUA_TLIGHTUSERDATA && !lua_touserdata(L, index))
        snprintf(out.text, sizeof out.text, "gpu.null");
    else
        snprintf(out.text, sizeof out.text, type > LUA_TNIL ? "a %s" : "nil",
                 lua_typename(L, type));
    return out;
}

enum { TYPO = 1, OTHER_WORD = 3 }; /* what an edit costs */

/* Changing one letter of a short word usually makes another word: sum and sub, clone and close. So
 * a changed letter counts as a typo only if the two keys are neighbours, if both letters are vowels
 * in a word of four letters or more, or if the word has six letters or more. */
static int replacement_cost(char typed, char meant, size_t length)
{
    static const char keys[] = "1234567890 qwertyuiop asdfghjkl zxcvbnm", vowels[] = "aeiou";
    typed = (char)tolower((unsigned char)typed);
    meant = (char)tolower((unsigned char)meant);
    if (typed == meant)
        return 0;
    bool are_neighbours =
        strstr(keys, (char[]){ typed, meant, 0 }) || strstr(keys, (char[]){ meant, typed, 0 });
    bool are_vowels = strchr(vowels, typed) && strchr(vowels, meant);
    return are_neighbours || length >= (are_vowels ? 4 : 6) ? TYPO : OTHER_WORD;
}

/* The cost of editing `typed` into `meant`, over their first LONGEST characters. Swapping two
 * adjacent letters is one typo. An extra letter at the start makes another word: fmax, vdot. */
static size_t edit_distance(const char *typed, const char *meant)
{
    enum { LONGEST = 64 };
    size_t m = strnlen(typed, LONGEST), n = strnlen(meant, LONGEST);
    unsigned char d[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= m; i++) {
        for (size_t j = 0; j <= n; j++) {
            int best = (int)(i * OTHER_WORD + j * TYPO);
            if (i && j)
                best = MIN(MIN(d[i - 1][j], d[i][j - 1]) + TYPO,
                           d[i - 1][j - 1] + replacement_cost(typed[i - 1], meant[j - 1], m));
            if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1])
                best = MIN(best, d[i - 2][j - 2] + TYPO);
            d[i][j] = (unsigned char)best;
        }
    }
    return d[m][n];
}

void nearest_consider(Nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->wanted, candidate), length = strlen(candidate);
    size_t most_typos = length >= 10 ? 2 : length >= 3 ? 1 : 0;
    if (distance <= most_typos * TYPO && (!nearest->best || distance < nearest->distance))
        *nearest = (Nearest){ nearest->wanted, candidate, distance };
}

Description nearest_hint(const Nearest *nearest)
{
    Description out = { "" };
    if (nearest->best)
        snprintf(out.text, sizeof out.text, "; did you mean '%s'?", nearest->best);
    return out;
}

void send_warning(lua_State *L, const char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == '\n')
        length--;
    if (lua_getglobal(L, "warn") != LUA_TFUNCTION) {
        lua_pop(L, 1);
        return;
    }
    lua_pushliteral(L, WARNING_PREFIX);
    lua_pushlstring(L, text, length);
    lua_concat(L, 2);
    lua_call(L, 1, 0);
}

_Noreturn void raise_not_contiguous(lua_State *L, const Array *array)
{
    Error err;
    array_require_contiguous(array, "this function", &err);
    raise_error(L, &err);
}
