/* A launcher's methods that examine one launch on copies of its arrays. Each is a binding. */
#pragma once

#include "bindings/kernel/module.h"

int l_launcher_check(lua_State *L);
int l_launcher_analyze(lua_State *L);
