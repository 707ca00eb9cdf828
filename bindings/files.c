#include "bindings/functions.h"

void files_open(lua_State *L, State *state)
{
    (void)L, (void)state;
}
