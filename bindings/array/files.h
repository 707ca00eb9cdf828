/* What the bindings that read and save files share. These functions raise on failure. */
#pragma once

#include "bindings/array/array.h"
#include "formats/contents.h"

/* files.c */

/* The result borrows the array, and uses the current stream of its device. */
Contents check_contents(lua_State *L, const Array *array);
/* Makes gpu.read prefer this file to one of the same name beside the script. */
void remember_saved(lua_State *L, const char *path);

/* files_save.c */
int l_array_save(lua_State *L);
int l_save(lua_State *L);
