#include "bindings/functions.h"

void measure_open(lua_State *L, State *state)
{
    (void)L, (void)state;
}
