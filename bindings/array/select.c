/* a[{ ... }], which has an index, a range or {} for each axis, and the rules for a mask. */
#include "bindings/array/array.h"
#include "bindings/support/arguments.h"

#include <inttypes.h>

typedef struct {
    int64_t first, last, step;
} Range;

static int64_t resolve(int64_t position, int64_t length)
{
    return position < 0 ? length + position + 1 : position;
}

bool view_narrow(View *view, int axis, int64_t first, int64_t last, int64_t step)
{
    int64_t length = view->shape.extents[axis];
    first = resolve(first, length);
    last = resolve(last, length);
    int64_t low = step > 0 ? first : last, high = step > 0 ? last : first;
    if (low < 1 || high > length || high < low - 1)
        return false;
    int64_t count = high < low ? 0 : (last - first) / step + 1;
    view->shape.extents[axis] = count;
    if (count)
        view->array.offset += (size_t)((first - 1) * view->strides.bytes[axis]);
    if (count > 1)
        view->strides.bytes[axis] *= step;
    return true;
}

/* Reads the list on top of the stack. As in Torch7, { first } is a range of one position. */
static Range check_range(lua_State *L)
{
    size_t count = check_list(L, -1, "a range");
    if (count > 3)
        raise_message(L,
                      "a range is { first, last [, step] }, not a list of %zu; a:take(positions) "
                      "reads a list of positions",
                      count);
    int64_t numbers[] = { 1, -1, 1 };
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        numbers[i] = check_integer(L, -1, "each number of a range", INT64_MIN, INT64_MAX);
        lua_pop(L, 1);
    }
    if (!numbers[2])
        raise_message(L, "the step of a range cannot be 0");
    return (Range){ numbers[0], count == 1 ? numbers[0] : numbers[1], numbers[2] };
}

/* These two apply the entry on top of the stack. */

static void select_range(lua_State *L, const Array *array, int axis, View *view)
{
    Range range = check_range(L);
    if (view_narrow(view, axis, range.first, range.last, range.step))
        return;
    int64_t length = array->extents[axis];
    int64_t first = resolve(range.first, length), last = resolve(range.last, length);
    bool is_within = MIN(first, last) >= 1 && MAX(first, last) <= length;
    raise_message(L, "the range from %" PRId64 " to %" PRId64 " %s axis %d of %s, %s", range.first,
                  range.last, is_within ? "runs against its step on" : "is out of range for",
                  axis + 1, array_describe(array).text,
                  is_within ? "where { -1, 1, -1 } would run backwards"
                            : "whose indices are 1-based");
}

static void select_position(lua_State *L, const Array *array, int axis, View *view)
{
    int64_t position;
    if (!to_integer(L, -1, &position))
        raise_message(
            L, "axis %d takes an integer, { first, last [, step] } or {} as its index, not %s",
            axis + 1, describe_value(L, -1).text);
    if (!view_narrow(view, axis, position, position, 1))
        raise_message(
            L, "index %" PRId64 " is out of range for axis %d of %s, whose indices are 1-based",
            position, axis + 1, array_describe(array).text);
}

bool view_select(lua_State *L, const Array *array, int index, View *view)
{
    size_t count = check_list(L, index, "an index");
    if (count > (size_t)array->rank)
        raise_message(L, "the index has %zu %s, but %s has %d %s%s", count,
                      count == 1 ? "entry" : "entries", array_describe(array).text, array->rank,
                      array->rank == 1 ? "axis" : "axes",
                      array->rank == 1 ? "; a range is written a[{ { first, last } }]" : "");
    view_start(view, array);
    int kept = 0;
    bool has_range = !count;
    for (int axis = 0; axis < array->rank; axis++) {
        bool is_kept = true;
        if (axis < (int)count) {
            is_kept = lua_rawgeti(L, index, axis + 1) == LUA_TTABLE;
            (is_kept ? select_range : select_position)(L, array, axis, view);
            has_range |= is_kept;
            lua_pop(L, 1);
        }
        if (is_kept) {
            view->shape.extents[kept] = view->shape.extents[axis];
            view->strides.bytes[kept++] = view->strides.bytes[axis];
        }
    }
    view->shape.rank = kept;
    if (!view_finish(view)->count) /* its offset could be outside the buffer */
        view->array.offset = array->offset;
    return has_range;
}

void array_check_mask(lua_State *L, const Array *array, const Array *mask)
{
    if (mask->dtype->kind != TYPE_BOOL)
        raise_message(L, "a mask must be a bool array, not %s; a:take(positions) takes positions",
                      array_describe(mask).text);
    if (array_device(mask) != array_device(array))
        raise_message(L, "the array is on %s, but the mask is on %s; a:to(device) moves one",
                      array_device(array)->label, array_device(mask)->label);
    if (!mask->rank)
        raise_message(L,
                      "a mask needs at least one axis; reshape(1) gives one to it and the array");
    if (mask->rank > array->rank || !array_has_shape(mask, mask->rank, array->extents))
        raise_message(L, "the mask %s does not have the shape of %s, or of its leading axes",
                      array_describe(mask).text, array_describe(array).text);
}
