/* Raises errors as users should see them: at the line of their own script, and with values
 * described in Lua's terms. */
#pragma once

#include "bindings/support/state.h"

/* The names of gpulua's own Lua chunks start with this, so that errors can skip their frames. */
#define EMBEDDED_CHUNK_PREFIX "=gpulua/"

/* gpulua's warnings start with this. The command shows them even when Lua's warnings are off. */
#define WARNING_PREFIX "gpulua: "

/* Passes the text to Lua's global `warn`, if there is one. */
void send_warning(lua_State *L, const char *text);

/* Searches the call stack from *level for a frame of the user's Lua, and fills in its "Sl" fields.
 * Leaves *level just past that frame. Returns false if there is none. */
bool next_user_frame(lua_State *L, int *level, lua_Debug *frame);

_Noreturn void raise_error(lua_State *L, const Error *err);
_Noreturn void raise_message(lua_State *L, const char *format, ...) PRINTF_LIKE(2);
/* Raises "bad argument #1 to 'f': expected EXPECTED, got ...". */
_Noreturn void raise_type(lua_State *L, int index, const char *expected);

static inline void raise_unless(lua_State *L, bool ok, const Error *err)
{
    if (!ok)
        raise_error(L, err);
}

/* Returns the binding's runtime. Raises if the Lua state is closing. */
Runtime *check_runtime(lua_State *L);

/* Returns text such as "nil", "the number 2.5" or "an array of float64[3]". Allocates nothing. */
Description describe_value(lua_State *L, int index);

/* Returns "a" or "an". */
const char *article_for(const char *class_name);

/* Finds the name that a mistyped one most likely meant. Set `wanted`, and pass every valid name to
 * nearest_consider. A different word that only looks alike (max for argmax) is not offered. */
typedef struct {
    const char *wanted, *best;
    size_t distance;
} Nearest;

void nearest_consider(Nearest *nearest, const char *candidate);
/* Returns "; did you mean 'x'?", or empty text if no candidate was close. */
Description nearest_hint(const Nearest *nearest);
