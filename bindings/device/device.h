/* Devices as Lua values. These functions raise on failure. */
#pragma once

#include "bindings/support/class.h"
#include "core/devices/info.h"

/* Each device has one userdata, so scripts can compare devices and use them as keys. */
void device_push(lua_State *L, Device *device);
/* Returns NULL if the value is not a device. */
Device *device_test(lua_State *L, int index);
Device *device_current(lua_State *L);

/* specifier.c: returns the device that any spelling of a specifier chooses; for nil, the current
 * device. */
Device *device_check_specified(lua_State *L, int index);

/* info.c: pushes dev.info or dev.attributes. */
void info_push(lua_State *L, Device *device, const InfoTable *table);
/* Pushes the key's value, or nil and the reason why there is none. Returns how many it pushed. */
int info_push_answer(lua_State *L, Device *device, const InfoTable *table, int key_index);
