#include "bindings/support/array_box.h"

#include "bindings/support/collector.h"

void array_box_compute_checked(lua_State *L, ArrayBox *box)
{
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, array_box_compute(box, &err));
    collector_pace(L, state_of(L));
}

void flush_lazy_arrays(lua_State *L)
{
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, lazy_flush_streams(&state_of(L)->maths, &err));
}
