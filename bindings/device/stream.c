/* The stream and event classes. stream:run and event:await are in lua/init.lua. */
#include "bindings/device/device.h"
#include "bindings/device/semaphore_box.h"
#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"
#include "bindings/support/scope.h"

#include <limits.h>

typedef struct {
    Handle handle;
    Event event;
} EventBox;

static void release_stream(void *box)
{
    stream_release(((StreamBox *)box)->stream);
}

static void release_event(void *box)
{
    event_destroy(&((EventBox *)box)->event);
}

static Stream *check_stream(lua_State *L)
{
    return ((StreamBox *)object_check(L, 1, CLASS_STREAM))->stream;
}

static Event *check_event(lua_State *L, int index)
{
    return &((EventBox *)object_check(L, index, CLASS_EVENT))->event;
}

static int l_stream(lua_State *L)
{
    static const char *const keys[] = { "priority", "device", NULL };
    check_options(L, 1, keys);
    int priority =
        push_option(L, 1, "priority") ? (int)check_integer(L, -1, "priority", INT_MIN, INT_MAX) : 0;
    Device *device =
        push_option(L, 1, "device") ? device_check_specified(L, -1) : device_current(L);

    StreamBox *box = object_new(L, state_of(L), CLASS_STREAM, sizeof *box, 0);
    Error err;
    raise_unless(L, stream_create(device, priority, &box->stream, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_STREAM);
    return 1;
}

static int push_recorded(lua_State *L, Stream *stream)
{
    flush_lazy_arrays(L);
    EventBox *box = object_new(L, state_of(L), CLASS_EVENT, sizeof *box, 0);
    Error err;
    raise_unless(L, event_record(stream, &box->event, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_EVENT);
    return 1;
}

static int l_record(lua_State *L)
{
    const StreamBox *current = scope_current(L, state_of(L))->stream;
    bool has_stream = current && current->handle.is_usable;
    return push_recorded(L,
                         has_stream ? current->stream : check_current_stream(L, device_current(L)));
}

static int l_stream_record(lua_State *L)
{
    return push_recorded(L, check_stream(L));
}

static int l_stream_sync(lua_State *L)
{
    flush_lazy_arrays(L);
    Error err;
    raise_unless(L, stream_wait_idle(check_stream(L), NULL, &err), &err);
    return 0;
}

static int l_stream_done(lua_State *L)
{
    flush_lazy_arrays(L);
    bool done;
    Error err;
    raise_unless(L, stream_wait_idle(check_stream(L), &done, &err), &err);
    lua_pushboolean(L, done);
    return 1;
}

static uint64_t check_semaphore_value(lua_State *L, const char *usage, int64_t least)
{
    check_argument_count(L, 3, usage);
    return (uint64_t)check_integer(L, 3, "the semaphore's value", least, INT64_MAX);
}

static int l_stream_wait(lua_State *L)
{
    Stream *stream = check_stream(L);
    Error err;
    if (object_test(L, state_of(L), 2, CLASS_SEMAPHORE)) {
        Semaphore *semaphore = semaphore_check(L, 2);
        uint64_t value = check_semaphore_value(L, "stream:wait(semaphore, value)", 0);
        raise_unless(L, semaphore_wait(semaphore, stream, value, &err), &err);
    } else {
        raise_unless(L, stream_wait_event(stream, check_event(L, 2), &err), &err);
    }
    return 0;
}

static int l_stream_signal(lua_State *L)
{
    Stream *stream = check_stream(L);
    Semaphore *semaphore = semaphore_check(L, 2);
    uint64_t value = check_semaphore_value(L, "stream:signal(semaphore, value)", 1);
    Error err;
    raise_unless(L, semaphore_signal(semaphore, stream, value, &err), &err);
    return 0;
}

static int l_stream_device(lua_State *L)
{
    device_push(L, check_stream(L)->device);
    return 1;
}

static int l_stream_priority(lua_State *L)
{
    lua_pushinteger(L, check_stream(L)->priority);
    return 1;
}

static int l_stream_tostring(lua_State *L)
{
    const Stream *stream = check_stream(L);
    lua_pushfstring(L, "stream on %s (priority %d)", stream->device->label, stream->priority);
    return 1;
}

static int l_event_sync(lua_State *L)
{
    Error err;
    raise_unless(L, event_wait(check_event(L, 1), NULL, &err), &err);
    return 0;
}

static int l_event_done(lua_State *L)
{
    bool done;
    Error err;
    raise_unless(L, event_wait(check_event(L, 1), &done, &err), &err);
    lua_pushboolean(L, done);
    return 1;
}

static int l_event_elapsed(lua_State *L)
{
    const Event *from = check_event(L, 1);
    double seconds;
    Error err;
    raise_unless(L, event_elapsed(from, check_event(L, 2), &seconds, &err), &err);
    lua_pushnumber(L, seconds);
    return 1;
}

static int l_event_tostring(lua_State *L)
{
    lua_pushfstring(L, "event on %s", check_event(L, 1)->stream->device->label);
    return 1;
}

static const luaL_Reg stream_methods[] = {
    { "sync", l_stream_sync },     { "done", l_stream_done },     { "wait", l_stream_wait },
    { "signal", l_stream_signal }, { "record", l_stream_record }, { 0 },
};

const Class stream_class = {
    .name = "stream",
    .methods = stream_methods,
    .properties = (const luaL_Reg[]){ { "device", l_stream_device },
                                      { "priority", l_stream_priority },
                                      { 0 } },
    .tostring = l_stream_tostring,
    .release = release_stream,
    .can_free = true,
};

const Class event_class = {
    .name = "event",
    .methods = (const luaL_Reg[]){ { "sync", l_event_sync },
                                   { "done", l_event_done },
                                   { "elapsed", l_event_elapsed },
                                   { 0 } },
    .tostring = l_event_tostring,
    .release = release_event,
    .can_free = true,
};

const luaL_Reg stream_functions[] = { { "stream", l_stream }, { "record", l_record }, { 0 } };
