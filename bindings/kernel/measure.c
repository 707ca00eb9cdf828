/* The natives that gpu.bench, gpu.tune and gpu.section use. Those three are in bindings/lua. */
#include "bindings/device/device.h"
#include "bindings/support/arguments.h"
#include "bindings/support/scope.h"
#include "core/order/section.h"
#include "core/profile/stopwatch.h"
#include "os/clock.h"
#include "os/file.h"

#include <string.h>

#define STOPWATCH_TYPE "gpulua.stopwatch"

typedef struct {
    Section section;
    char name[];
} SectionBox;

/* native.clear_stopwatch(stopwatch), which is also the stopwatch's finaliser */
static int l_clear_stopwatch(lua_State *L)
{
    stopwatch_clear(luaL_checkudata(L, 1, STOPWATCH_TYPE));
    return 0;
}

/* native.start_stopwatch(device) -> stopwatch */
static int l_start_stopwatch(lua_State *L)
{
    Stopwatch *stopwatch = lua_newuserdatauv(L, sizeof *stopwatch, 0);
    *stopwatch = (Stopwatch){ 0 };
    luaL_newmetatable(L, STOPWATCH_TYPE);
    lua_pushcfunction(L, l_clear_stopwatch);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    Stream *stream = check_current_stream(L, device_check_specified(L, 1));
    Error err;
    raise_unless(L, stopwatch_start(stopwatch, stream, &err), &err);
    return 1;
}

/* native.stop_stopwatch(stopwatch) -> reading */
static int l_stop_stopwatch(lua_State *L)
{
    StopwatchReading reading;
    Error err;
    check_runtime(L);
    raise_unless(L, stopwatch_stop(luaL_checkudata(L, 1, STOPWATCH_TYPE), &reading, &err), &err);
    lua_newtable(L);
    set_number_field(L, "seconds", reading.seconds);
    set_number_field(L, "host_seconds", reading.host_seconds);
    set_number_field(L, "work_count", (double)reading.work_count);
    set_number_field(L, "stream_count", (double)reading.stream_count);
    device_push(L, reading.device);
    lua_setfield(L, -2, "device");
    return 1;
}

/* native.open_section(name) -> section */
static int l_open_section(lua_State *L)
{
    const char *name = check_text(L, 1, "the section's name");
    size_t size = strlen(name) + 1;
    SectionBox *box = lua_newuserdatauv(L, sizeof *box + size, 0);
    memcpy(box->name, name, size);
    box->section = section_open(check_runtime(L), box->name);
    return 1;
}

/* native.close_section(section) */
static int l_close_section(lua_State *L)
{
    const SectionBox *box = lua_touserdata(L, 1);
    section_close(check_runtime(L), &box->section);
    return 0;
}

/* native.clock() -> seconds */
static int l_clock(lua_State *L)
{
    lua_pushnumber(L, (double)os_nanoseconds() / 1e9);
    return 1;
}

/* native.stderr_is_terminal() -> boolean */
static int l_stderr_is_terminal(lua_State *L)
{
    lua_pushboolean(L, os_file_terminal(stderr).is_terminal);
    return 1;
}

const luaL_Reg measure_natives[] = {
    { "start_stopwatch", l_start_stopwatch },       { "stop_stopwatch", l_stop_stopwatch },
    { "clear_stopwatch", l_clear_stopwatch },       { "open_section", l_open_section },
    { "close_section", l_close_section },           { "clock", l_clock },
    { "stderr_is_terminal", l_stderr_is_terminal }, { 0 },
};
