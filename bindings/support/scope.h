/* The current stream (stream:run), batch (gpu.batch) and fusion (gpu.fuse). Each coroutine has its
 * own, so one that yields or dies inside them does not affect the others. */
#pragma once

#include "bindings/support/class.h"

typedef struct {
    Handle handle;
    Stream *stream;
} StreamBox;

typedef struct {
    const StreamBox *stream; /* NULL outside stream:run */
    unsigned batch_depth;
    bool defers;     /* whether launches wait for the end of the batch */
    uint64_t fusion; /* the number of the outermost gpu.fuse; 0 outside one */
} Scope;

/* Returns the running coroutine's scope, never NULL. Allocates nothing. */
const Scope *scope_current(lua_State *L, const State *state);

/* Pushes the running coroutine's scope, which is created on first use. */
Scope *scope_push(lua_State *L);

/* These find the stream for work on the device: the scope's if that is on the device, and otherwise
 * the device's default stream. They fail, or raise, if the scope's stream has been freed. */
bool scope_stream(const Scope *scope, Device *device, Stream **out, Error *err);
Stream *check_current_stream(lua_State *L, Device *device);

/* Notes which function is coroutine.yield, so that a batch can be sent before a yield. */
void scope_open(lua_State *L, State *state);
