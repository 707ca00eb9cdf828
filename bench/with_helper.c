/* with_helper COMMAND SCRIPT runs the script in a state that compiles through the gpulua command.
 * The script may have a second state run some code on another thread. */
#include <gpulua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static lua_State *other;
static pthread_t other_thread;
static atomic_bool other_is_done;

static void check(lua_State *L, int status)
{
    if (status != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        _Exit(EXIT_FAILURE);
    }
}

static lua_State *open_state(const char *helper)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    check(L, gpulua_open(L, &(gpulua_options){ .helper = helper }));
    lua_setglobal(L, "gpu");
    return L;
}

static void *run_other(void *unused)
{
    check(other, lua_pcall(other, 0, 0, 0));
    other_is_done = true;
    return unused;
}

/* start_other(code) */
static int l_start_other(lua_State *L)
{
    check(other, luaL_loadstring(other, luaL_checkstring(L, 1)));
    other_is_done = false;
    if (pthread_create(&other_thread, NULL, run_other, NULL))
        return luaL_error(L, "cannot start a thread");
    return 0;
}

/* join_other() -> whether the code has ended. Call it until it has. */
static int l_join_other(lua_State *L)
{
    lua_pushboolean(L, other_is_done && !pthread_join(other_thread, NULL));
    return 1;
}

int main(int count, char **words)
{
    if (count != 3)
        return EXIT_FAILURE;
    lua_State *L = open_state(words[1]);
    other = open_state(words[1]);
    lua_register(L, "start_other", l_start_other);
    lua_register(L, "join_other", l_join_other);
    check(L, luaL_dofile(L, words[2]));
    lua_close(L);
    lua_close(other);
    return EXIT_SUCCESS;
}
