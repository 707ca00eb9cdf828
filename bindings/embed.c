/* include/gpulua.h */
#include "bindings/state.h"
#include "gpulua.h"

int luaopen_gpulua(lua_State *L)
{
    state_open(L, &(RuntimeOptions){ 0 });
    return 1;
}
