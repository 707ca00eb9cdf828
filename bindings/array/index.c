/* a[i], a[i].x, a[{ ... }] and a[mask], to read and to write. Rows and structs are views. */
#include "bindings/array/array.h"
#include "bindings/array/mask.h"
#include "bindings/support/arguments.h"
#include "bindings/values/decode.h"
#include "bindings/values/encode.h"

#include <inttypes.h>

static int64_t check_position(lua_State *L)
{
    int64_t position;
    if (!to_integer(L, 2, &position))
        raise_message(L, "an index must be an integer, not %s", describe_value(L, 2).text);
    if (position < 1)
        raise_message(L,
                      "index %" PRId64
                      " is out of range: arrays are 1-based in Lua, so the first element is a[1]%s",
                      position, position < 0 ? "; the last is a[{ -1 }]" : "");
    return position;
}

/* An array of rank 0 has its one value at index 1. */
static int64_t length_of(const Array *array)
{
    return array->rank ? array->extents[0] : 1;
}

int l_array_length(lua_State *L)
{
    const Array *array = array_check_lazy(L, 1);
    swaps_check_table_function(L, array);
    lua_pushinteger(L, length_of(array));
    return 1;
}

/* The result borrows the array's extents and strides. */
static inline Array item_at(const Array *array, int64_t position)
{
    Array item = *array;
    if (array->strides) {
        item.rank--;
        item.extents++;
        item.count /= (size_t)array->extents[0];
        item.offset += (size_t)((position - 1) * array->strides[0]);
        item.strides = strides_unless_contiguous(&item, array->strides + 1);
    } else if (array->rank) {
        item.rank--;
        item.extents++;
        item.count = item.rank ? array->count / (size_t)array->extents[0] : 1;
        item.offset += (size_t)(position - 1) * array_bytes(&item);
    }
    return item;
}

static bool is_read_as_view(const Type *type)
{
    return type->kind == TYPE_ARRAY || type_has_fields(type);
}

static void push_item_view(lua_State *L, const Array *view)
{
    array_push_view(L, view);
    swaps_note_view(L, true);
}

/* Pushes a view of a struct or a C array. For any other type, pushes nothing and returns false. */
static bool push_as_view(lua_State *L, const Array *owner, const Type *type, size_t offset)
{
    if (!is_read_as_view(type))
        return false;
    Shape shape;
    Array view = { .buffer = owner->buffer,
                   .offset = offset,
                   .is_expanded = owner->is_expanded,
                   .extents = shape.extents };
    Error err;
    view.dtype = shape_of_type(type, &shape);
    view.rank = shape.rank;
    raise_unless(L, shape_count(&shape, view.dtype, &view.count, &err), &err);
    push_item_view(L, &view);
    return true;
}

static inline int return_item(lua_State *L, const Array *item)
{
    if (item->rank)
        push_item_view(L, item);
    else if (!push_as_view(L, item, item->dtype, item->offset))
        array_push_plain(L, item);
    return 1;
}

static int read_selection(lua_State *L)
{
    View view;
    bool has_range = view_select(L, array_check_strided(L, 1), 2, &view);
    return has_range ? array_return_view(L, &view.array) : return_item(L, &view.array);
}

/* For a key that is no member. NumPy's and Torch's users write a:abs() for gpu.abs(a). */
static int raise_no_member(lua_State *L)
{
    if (lua_type(L, 2) == LUA_TSTRING &&
        lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE &&
        lua_getfield(L, -1, "gpulua") == LUA_TTABLE) {
        lua_pushvalue(L, 2);
        if (lua_rawget(L, -2) == LUA_TFUNCTION)
            raise_message(L, "array has no member '%s', but there is a function gpu.%s",
                          lua_tostring(L, 2), lua_tostring(L, 2));
    }
    return l_member_index(L);
}

int l_array_index(lua_State *L)
{
    int key = lua_type(L, 2);
    if (key == LUA_TTABLE)
        return read_selection(L);
    if (key == LUA_TUSERDATA && object_test(L, state_of(L), 2, CLASS_ARRAY)) {
        array_push_selected(L, array_check_strided(L, 1), array_check_lazy(L, 2));
        return 1;
    }
    if (key != LUA_TNUMBER)
        return member_push(L) ? 1 : raise_no_member(L);
    const Array *array = array_check_strided(L, 1);
    int64_t position = check_position(L);
    if (position > length_of(array))
        return 0;
    Array item = item_at(array, position);
    return return_item(L, &item);
}

/* These store argument 3, and return 0. */

static int store_broadcast(lua_State *L, const Array *target)
{
    const Array *values = array_check_assigned(L, target, 3);
    if (values)
        array_assign(L, target, values, NULL);
    else if (lua_type(L, 3) == LUA_TSTRING && target->rank)
        array_store_any(L, target, 3);
    else
        array_store_everywhere(L, target, 3, false);
    return 0;
}

/* Whether a source has the row's shape, or is as large while one of the two is flat. */
static bool fills_row(const Array *row, int rank, const int64_t *extents, size_t count)
{
    return rank <= 1 || row->rank == 1 ? count == row->count : array_has_shape(row, rank, extents);
}

/* Whether argument 3 has a value for each element of the row, so that a:copy would take it. */
static bool is_whole_row(lua_State *L, const Array *row)
{
    if (!lua_istable(L, 3)) {
        const ArrayBox *box = object_test(L, state_of(L), 3, CLASS_ARRAY);
        return box && box->handle.is_usable &&
               fills_row(row, box->array.rank, box->array.extents, box->array.count);
    }
    if (row->rank == 1 && type_is_scalar(row->dtype) && lua_rawlen(L, 3) > 1)
        return true; /* the common case, which could not broadcast anyway */
    Shape shape;
    size_t count;
    Error err;
    return infer_shape(L, state_of(L), 3, row->dtype, &shape, &err) && shape.rank &&
           shape_count(&shape, row->dtype, &count, &err) &&
           (row->rank == 1 ? shape.rank == 1 && count == row->count
                           : fills_row(row, shape.rank, shape.extents, count));
}

/* An array of another dtype is left to the element, since a pointer takes one. */
static bool is_array_for(lua_State *L, const Array *element)
{
    const ArrayBox *box = object_test(L, state_of(L), 3, CLASS_ARRAY);
    return box && (type_is_scalar(element->dtype) ||
                   (box->handle.is_usable && type_equal(box->array.dtype, element->dtype)));
}

static int store_item(lua_State *L, const Array *item, bool takes_flat)
{
    bool outdates_views =
        (item->rank || is_read_as_view(item->dtype)) && swaps_prepare_assignment(L, item);
    if (!item->rank && !is_array_for(L, item))
        array_store_element(L, item, 3);
    else if (takes_flat && item->rank && is_whole_row(L, item))
        array_store_any(L, item, 3);
    else
        store_broadcast(L, item);
    if (outdates_views)
        swaps_note_overwritten(L, item);
    return 0;
}

static int store_selection(lua_State *L, const Array *array)
{
    View view;
    if (!view_select(L, array, 2, &view))
        return store_item(L, &view.array, false);
    return store_broadcast(L, &view.array);
}

/* No kernel can write a __constant__, so a module's variable is changed through a copy. */
static void store_selected(lua_State *L, const Array *array, const Array *mask, const Array *values)
{
    if (!array->buffer->is_variable) {
        array_store_selected(L, array, mask, values);
        return;
    }
    const Array *copy = array_push_copy(L, array);
    array_store_selected(L, copy, mask, values);
    array_copy_checked(L, array, copy);
    array_free_temporary(L, -1);
}

static const Array *view_with_trailing_axes(View *view, const Array *array, int rank)
{
    Shape shape = array_shape(array);
    while (shape.rank < rank)
        shape.extents[shape.rank++] = 1;
    return view_reshape(view, array, &shape);
}

/* A value that is the same for all that the mask selects is stored without counting them, and so
 * without waiting for the device. */
static int store_masked(lua_State *L, const Array *array)
{
    const Array *mask = array_check_lazy(L, 2);
    array_check_mask(L, array, mask);
    if (object_test(L, state_of(L), 3, CLASS_ARRAY))
        array_check_strided(L, 3); /* computes it */
    const Array *values = array_check_assigned(L, array, 3);
    int item_rank = array->rank - mask->rank;
    if (values && array_without_leading_ones(values, item_rank).rank > item_rank) {
        store_selected(L, array, mask, values);
        return 0;
    }
    View wide;
    if (item_rank || !type_is_scalar(array->dtype))
        mask = view_with_trailing_axes(&wide, array_check_strided(L, 2), array->rank);
    if (values)
        array_assign(L, array, values, mask);
    else
        array_store_where(L, array, mask, 3);
    return 0;
}

int l_array_newindex(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    int key = lua_type(L, 2);
    if (key == LUA_TSTRING)
        raise_message(L, "an array's members are read-only, so '%s' cannot be set",
                      lua_tostring(L, 2));
    array_check_writable(L, array);
    if (key == LUA_TTABLE)
        return store_selection(L, array);
    if (key == LUA_TUSERDATA && object_test(L, state_of(L), 2, CLASS_ARRAY))
        return store_masked(L, array);
    int64_t position = check_position(L);
    if (position > length_of(array))
        raise_message(L, "index %" PRId64 " is out of range: it is past the end of %s", position,
                      array_describe(array).text);
    Array item = item_at(array, position);
    if (!item.rank && type_is_scalar(item.dtype) && lua_type(L, 3) != LUA_TUSERDATA)
        array_store_element(L, &item, 3);
    else
        store_item(L, &item, true);
    return 0;
}

static int l_next_item(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    int64_t last = lua_isnoneornil(L, 2) ? 0 : check_position(L);
    if (last >= length_of(array))
        return 0;
    lua_settop(L, 1);
    lua_pushinteger(L, last + 1);
    l_array_index(L);
    lua_copy(L, -1, 3); /* reading a value may have left more on the stack */
    lua_settop(L, 3);
    return 2;
}

int l_array_pairs(lua_State *L)
{
    array_check_strided(L, 1);
    lua_pushlightuserdata(L, state_of(L));
    lua_pushcclosure(L, l_next_item, 1);
    lua_pushvalue(L, 1);
    return 2;
}

static const Array *check_self(lua_State *L)
{
    ArrayBox *box = object_check(L, 1, own_class(L));
    if (array_is_lazy(&box->array))
        array_box_compute_checked(L, box);
    return &box->array;
}

static const Field *find_field(lua_State *L, const Type *type)
{
    if (lua_type(L, 2) == LUA_TSTRING)
        return type_field(type, lua_tostring(L, 2));
    int64_t position = check_position(L);
    return (size_t)position <= type->field_count ? &type->fields[position - 1] : NULL;
}

_Noreturn void raise_no_field(lua_State *L, const Type *type)
{
    Nearest nearest = { .wanted = luaL_tolstring(L, 2, NULL) };
    for (size_t i = 0; i < type->field_count; i++)
        // NOLINTNEXTLINE(*.NullDereference): a type that counts fields has them
        nearest_consider(&nearest, type->fields[i].name);
    raise_message(L, "%s has no field '%s'%s", type->name, nearest.wanted,
                  nearest_hint(&nearest).text);
}

static int l_element_index(lua_State *L)
{
    const Array *element = check_self(L);
    const Field *field = find_field(L, element->dtype);
    if (!field && lua_type(L, 2) == LUA_TNUMBER)
        return 0;
    if (!field && !member_push(L))
        raise_no_field(L, element->dtype);
    if (field && !push_as_view(L, element, field->type, element->offset + field->offset))
        array_push_field(L, element, field);
    return 1;
}

static int l_element_newindex(lua_State *L)
{
    const Array *element = check_self(L);
    const Field *field = find_field(L, element->dtype);
    if (!field)
        raise_no_field(L, element->dtype);
    array_check_writable(L, element);
    Array target = { .buffer = element->buffer,
                     .offset = element->offset + field->offset,
                     .dtype = field->type,
                     .count = 1 };
    bool outdates_views = is_read_as_view(field->type) && swaps_prepare_assignment(L, &target);
    array_store_field(L, element, field, 3);
    if (outdates_views)
        swaps_note_overwritten(L, &target);
    return 0;
}

int l_array_table(lua_State *L)
{
    array_push_plain(L, check_self(L));
    return 1;
}

/* The iterator of pairs(element). Its upvalues are a table of the fields and the last key. It does
 * not use the global `next`, which a script may have replaced. */
static int l_next_field(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(2));
    if (!lua_next(L, lua_upvalueindex(1)))
        return 0;
    lua_pushvalue(L, -2);
    lua_replace(L, lua_upvalueindex(2));
    return 2;
}

static int l_element_pairs(lua_State *L)
{
    l_array_table(L);
    lua_pushnil(L);
    lua_pushcclosure(L, l_next_field, 2);
    return 1;
}

int l_array_tostring(lua_State *L)
{
    const Array *array = check_self(L);
    bool is_element = own_class(L) == CLASS_ELEMENT;
    lua_pushfstring(L, "%s ", is_element ? array->dtype->name : array_describe(array).text);
    format_push(L, array);
    lua_concat(L, 2);
    return 1;
}

static const luaL_Reg element_metamethods[] = {
    { "__index", l_element_index },
    { "__newindex", l_element_newindex },
    { "__pairs", l_element_pairs },
    { 0 },
};

const Class element_class = {
    .name = "element",
    .methods = (const luaL_Reg[]){ { "table", l_array_table }, { 0 } },
    .metamethods = element_metamethods,
    .tostring = l_array_tostring,
    .release = array_release,
};
