#include "bindings/support/collector.h"

#include "core/devices/exported_ref.h"
#include "core/devices/lifetime.h"
#include "core/memory/device_memory.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/pool.h"
#include "os/clock.h"

#define LEAST_ALLOWANCE (256 * MIB)
#define LEAST_BEFORE_STEPS (32 * MIB)
#define LEAST_HEAP_GROWTH (8 * MIB)
#define SHORT_STEPS 8
#define STEP_NANOSECONDS 600000

/* By how many bytes the arrays may grow. A full collection costs in proportion to the Lua heap, so
 * a large heap gets one less often. Incremental steps come often enough to finish a cycle before
 * then, which keeps every pause short. */
typedef struct {
    size_t before_steps;  /* before the first step */
    size_t per_step;      /* between steps */
    size_t per_heap_byte; /* before a full collection, for each byte of the Lua heap */
} Pace;

/* A GPU computes new arrays faster than Lua can collect, so it is allowed more garbage. In host
 * memory, touching fresh pages costs more than collecting does. */
static Pace pace_of(const Runtime *runtime)
{
    for (const Device *device = NULL; (device = runtime_next_device(runtime, device));)
        if (!device->backend->uses_host_memory && device_pool(device, MEMORY_DEVICE)->live)
            return (Pace){ LEAST_ALLOWANCE, 48 * MIB, 64 };
    return (Pace){ LEAST_BEFORE_STEPS, 4 * MIB, 8 };
}

static size_t heap_size(lua_State *L)
{
    return (size_t)MAX(lua_gc(L, LUA_GCCOUNT, 0), 0) * KIB;
}

static size_t allowance(lua_State *L, const State *state, Pace pace)
{
    const Runtime *runtime = state->runtime;
    size_t bytes =
        MAX(MAX(LEAST_ALLOWANCE, state->bytes_after_collection), heap_size(L) * pace.per_heap_byte);
    for (const Device *device = NULL; (device = runtime_next_device(runtime, device));)
        bytes = MIN(bytes, device->identity.memory_size / 8);
    return bytes;
}

static void collect_fully(lua_State *L, State *state)
{
    lua_gc(L, LUA_GCCOLLECT, 0);
    exported_refs_collect(state->runtime);
    for (Device *device = NULL; (device = runtime_next_device(state->runtime, device));)
        pointer_refs_collect_cycles(device);
    state->bytes_after_collection = state->bytes_after_step = state->runtime->live_bytes;
}

/* Returns how far the arrays have grown past *since, which follows them down when they shrink. */
static size_t growth(const State *state, size_t *since)
{
    size_t live = state->runtime->live_bytes;
    *since = MIN(*since, live);
    return live - *since;
}

/* After the Lua heap has grown a lot, as when a game loads a level, a generational collector's next
 * two steps each go through all of it. They are taken at once, so that they lengthen the loading
 * and not two frames some time after it. In incremental mode they are as short as any. */
static void settle_heap(lua_State *L, State *state)
{
    size_t heap = heap_size(L);
    if (heap > state->settled_heap + MAX(state->settled_heap / 2, LEAST_HEAP_GROWTH) &&
        lua_gc(L, LUA_GCISRUNNING, 0) == 1) {
        lua_gc(L, LUA_GCSTEP, 0);
        lua_gc(L, LUA_GCSTEP, 0);
        state->settled_heap = heap_size(L);
    } else if (heap) { /* a finaliser is told no size */
        state->settled_heap = MIN(state->settled_heap, heap);
    }
}

/* Pushes a table whose one element goes when the collector next finishes marking. */
static void push_witness(lua_State *L)
{
    luaL_checkstack(L, 3, NULL);
    lua_createtable(L, 1, 1);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
    lua_createtable(L, 0, 0);
    lua_rawseti(L, -2, 1);
}

/* Takes several short steps, and stops early if they are slow, as they are while sweeping. Returns
 * true if the first one finished marking, as in generational mode it always does. Lua has no way to
 * ask for the mode without changing it. */
static bool step(lua_State *L, unsigned effort)
{
    uint64_t deadline = os_nanoseconds() + (uint64_t)effort * STEP_NANOSECONDS;
    push_witness(L);
    bool has_ended = compat_gc_short_step(L);
    bool is_whole = lua_rawgeti(L, -1, 1) == LUA_TNIL;
    lua_pop(L, 2);
    for (unsigned count = 1;
         !is_whole && !has_ended && count < effort * SHORT_STEPS && os_nanoseconds() < deadline;
         count++)
        has_ended = compat_gc_short_step(L);
    return is_whole;
}

void collector_pace(lua_State *L, State *state)
{
    exported_refs_collect(state->runtime);
    if (state->runtime->live_bytes >= MIB)
        settle_heap(L, state);
    size_t since_step = growth(state, &state->bytes_after_step),
           since_collection = growth(state, &state->bytes_after_collection);
    if (since_collection <= LEAST_BEFORE_STEPS) /* spares most allocations a walk of the devices */
        return;
    Pace pace = pace_of(state->runtime);
    if (since_collection <= pace.before_steps || lua_gc(L, LUA_GCISRUNNING, 0) != 1)
        return;
    size_t allowed = allowance(L, state, pace);
    bool is_due = since_collection > MAX(allowed, LEAST_ALLOWANCE);
    if (!is_due && since_step < (state->last_step_freed ? pace.before_steps : pace.per_step))
        return;
    size_t before = state->runtime->live_bytes;
    bool is_whole = step(L, is_due ? 2 : 1);
    /* Young collections are enough for temporaries, and cheap however large the heap, but never
     * free an old array. Incremental steps free everything in time, so they get longer to do it. */
    size_t limit = is_whole && state->last_step_was_whole ? allowed / 2 : 2 * allowed;
    state->bytes_after_step = state->runtime->live_bytes;
    state->last_step_freed = state->bytes_after_step < before;
    state->last_step_was_whole = is_whole;
    if (is_due && growth(state, &state->bytes_after_collection) > limit)
        collect_fully(L, state);
}

bool collector_reclaim(lua_State *L, Error *err)
{
    State *state = state_of(L);
    Runtime *runtime = state->runtime;
    if (err->kind != ERROR_DEVICE_MEMORY || !runtime_flush(runtime, err))
        return false;
    /* An array that a finalised object refers to is freed one cycle after that object, so stop only
     * after two cycles that free nothing. */
    for (int fruitless = 0; fruitless < 2;) {
        size_t before = runtime->live_bytes;
        collect_fully(L, state);
        fruitless = runtime->live_bytes < before ? 0 : fruitless + 1;
    }
    for (Device *device = NULL; (device = runtime_next_device(runtime, device));)
        if (!device->lost && !device_trim(device, err))
            return false;
    return true;
}
