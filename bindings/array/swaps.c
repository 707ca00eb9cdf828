/* Keeps Lua's idioms for reordering a list from spoiling an array.
 *
 * An "item" is a row or a struct. Indexing gives a view of an item, where a Lua table would give a
 * value that outlives the next assignment. Three rules bridge that difference:
 *
 * - In `a[1], a[2] = a[2], a[1]`, a view that waits to be assigned is replaced by a copy before its
 *   item is overwritten. That gives Lua's result.
 * - In `local t = a[1]; a[1] = a[2]; a[2] = t`, the first assignment raises, because it moves one
 *   item over another of which the script still holds a view.
 * - Overwriting an item with anything else is allowed, since `local p = a[i]; a[i] = { p.x }` is
 *   common. But assigning the old view afterwards raises.
 *
 * No rule applies to any other view, such as a range. Lua does not tell a value that waits to be
 * assigned from a dead one, or from one bound for a variable, which must stay a view.
 *
 * To find the views, each array is in a circular list with all the views that were made from it. */
#include "bindings/array/array.h"

#include <lualib.h>

#define HOLD_A_COPY "Hold a copy in place of the view, as in t = a[1]:table()"

enum { PARENT = 1, VALUE = 3 }; /* the arguments of __index and __newindex */
enum { NEWEST_VIEWS = 32 };

void swaps_note_view(lua_State *L, bool is_item)
{
    ArrayBox *parent = lua_touserdata(L, PARENT), *view = lua_touserdata(L, -1);
    view->is_item = is_item;
    view->prev_relative = parent;
    view->next_relative = parent->next_relative ? parent->next_relative : parent;
    view->next_relative->prev_relative = view;
    parent->next_relative = view;
}

static void swaps_forget(ArrayBox *box)
{
    if (!box->next_relative)
        return;
    box->prev_relative->next_relative = box->next_relative;
    box->next_relative->prev_relative = box->prev_relative;
    box->prev_relative = box->next_relative = NULL;
}

void array_release(void *box)
{
    swaps_forget(box);
    array_drop(&((ArrayBox *)box)->array);
}

static bool is_item_within(const ArrayBox *box, const Array *target)
{
    const Array *item = &box->array;
    return box->is_item && box->handle.is_usable && item->buffer == target->buffer &&
           array_bytes(item) <= array_bytes(target) && array_contains(target, item->offset);
}

static bool has_item_within(const ArrayBox *parent, const Array *target)
{
    for (const ArrayBox *box = parent->next_relative; box && box != parent;
         box = box->next_relative)
        if (is_item_within(box, target))
            return true;
    return false;
}

/* A copy is not an item, so no rule applies to it. */
static void push_copy_of_item(lua_State *L, const Array *item)
{
    array_push_view(L, array_push_copy(L, item));
    lua_replace(L, -2);
}

/* The values of a multiple assignment wait in the caller's unnamed registers. Earlier statements
 * leave dead values there too, which look the same, and which it does no harm to replace. */
static void copy_waiting_views(lua_State *L, const Array *target)
{
    const ArrayBox *parent = lua_touserdata(L, PARENT);
    lua_Debug caller;
    if (!parent->next_relative || parent->next_relative == parent)
        return;
    /* Lua's symbols are weak, and a host with a static Lua may not export these two. */
    if (!lua_getlocal || !lua_setlocal || !lua_getstack(L, 1, &caller) ||
        !lua_getinfo(L, "l", &caller) || caller.currentline < 0)
        return;
    const char *name;
    for (int slot = 1; (name = lua_getlocal(L, &caller, slot)); slot++) {
        bool is_temporary = *name == '(' && strstr(name, "temporary)");
        const ArrayBox *box = is_temporary ? array_test_any(L, state_of(L), -1) : NULL;
        if (box && box != parent && is_item_within(box, target)) {
            push_copy_of_item(L, &box->array);
            lua_setlocal(L, &caller, slot);
        }
        lua_pop(L, 1);
    }
}

static bool is_still_held(lua_State *L, const ArrayBox *parent, const Array *target)
{
    if (!has_item_within(parent, target))
        return false;
    lua_gc(L, LUA_GCCOLLECT, 0); /* only this tells a view that is held from one that was dropped */
    return has_item_within(parent, target);
}

bool swaps_prepare_assignment(lua_State *L, const Array *target)
{
    const ArrayBox *parent = lua_touserdata(L, PARENT);
    ArrayBox *source = array_test_any(L, state_of(L), VALUE);
    if (source && source->is_overwritten)
        raise_message(L, "this is a view of a row or struct that has since been overwritten, so it "
                         "does not have the old contents. " HOLD_A_COPY);
    if (source && is_item_within(source, target))
        return false;
    copy_waiting_views(L, target);
    if (!source || !source->is_item)
        return true;
    if (is_still_held(L, parent, target))
        raise_message(L, "this would overwrite a row or struct that the script still holds a view "
                         "of, so a swap would lose it. " HOLD_A_COPY);
    /* The source's contents are now safe elsewhere. Forgetting its view spares a loop that shifts
     * rows a collection at each step. */
    swaps_forget(source);
    return true;
}

/* The list also has every dropped view that awaits collection, so only the newest are looked at. */
void swaps_note_overwritten(lua_State *L, const Array *target)
{
    ArrayBox *parent = lua_touserdata(L, PARENT), *box = parent->next_relative;
    for (int count = 0; box && box != parent && count < NEWEST_VIEWS; count++) {
        box->is_overwritten |= is_item_within(box, target);
        box = box->next_relative;
    }
}

static bool is_table_function(lua_State *L, int function, const char *name)
{
    int top = lua_gettop(L);
    bool matches = lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE &&
                   lua_getfield(L, -1, LUA_TABLIBNAME) == LUA_TTABLE &&
                   lua_getfield(L, -1, name) == LUA_TFUNCTION && lua_rawequal(L, -1, function);
    lua_settop(L, top);
    return matches;
}

/* table.remove would move the elements down, and only then fail to shorten the array. */
void swaps_check_table_function(lua_State *L, const Array *array)
{
    lua_Debug caller;
    if (!lua_getstack(L, 1, &caller) || !lua_getinfo(L, "f", &caller))
        return;
    int function = lua_gettop(L);
    bool is_c = lua_tocfunction(L, function) != NULL;
    if (is_c &&
        (is_table_function(L, function, "remove") || is_table_function(L, function, "insert")))
        raise_message(L, "%s cannot change its length; work on a:table()",
                      array_describe(array).text);
    lua_pop(L, 1);
}
