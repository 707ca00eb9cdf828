/* The specifier class, and the functions that choose devices with it. A string, number, table or
 * function is first converted to a specifier. The core cannot call Lua, so a filter function is
 * kept as the specifier's user value, and applied here to the devices that the core finds. */
#include "core/devices/specifier.h"

#include "bindings/device/device.h"
#include "bindings/support/arguments.h"

typedef struct {
    Handle handle;
    Specifier specifier;
    DeviceList matches; /* scratch for find_matches; the box owns it, so no error can leak it */
} SpecifierBox;

static void release(void *box)
{
    SpecifierBox *self = box;
    specifier_free(&self->specifier);
    LIST_FREE(self->matches);
}

static Specifier *push_new(lua_State *L, SpecifierKind kind)
{
    check_runtime(L);
    SpecifierBox *box = object_new(L, state_of(L), CLASS_SPECIFIER, sizeof *box, 1);
    box->specifier = (Specifier){ .kind = kind, .platform = PLATFORM_ANY };
    handle_adopt(state_of(L), &box->handle, CLASS_SPECIFIER);
    return &box->specifier;
}

static void add_item(lua_State *L, Specifier *specifier, int index)
{
    DeviceIndex item = { PLATFORM_ANY, 0 };
    if (specifier->kind == SPECIFIER_SINGLE || specifier->kind == SPECIFIER_LIST) {
        const Device *device = device_test(L, index);
        if (!device)
            raise_message(L, "expected a device, got %s", describe_value(L, index).text);
        item = (DeviceIndex){ (PlatformId)(device->platform - device->runtime->platforms),
                              device->index };
    } else {
        item.index = check_integer(L, index, "a device index", 0, INT64_MAX);
    }
    if (!LIST_PUSH(specifier->indices, item))
        raise_message(L, "out of host memory");
}

/* Pushes a specifier made of a list of devices or indices, or of a single one. */
static void push_items(lua_State *L, SpecifierKind kind, int index)
{
    Specifier *specifier = push_new(L, kind);
    if (!lua_istable(L, index) || kind == SPECIFIER_SINGLE) {
        add_item(L, specifier, index);
        return;
    }
    size_t count = check_list(L, index, "a list of devices");
    for (size_t i = 1; i <= count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i);
        add_item(L, specifier, -1);
        lua_pop(L, 1);
    }
}

static unsigned check_type_flags(lua_State *L, int index)
{
    unsigned flags;
    Error err;
    raise_unless(L, type_flags_parse(check_text(L, index, "the device type"), &flags, &err), &err);
    return flags;
}

static void push_filter(lua_State *L, int index)
{
    Specifier *filter = push_new(L, SPECIFIER_FILTER);
    int top = lua_gettop(L);
    if (push_option(L, index, "type"))
        filter->type_flags = check_type_flags(L, -1);
    if (push_option(L, index, "name") &&
        snprintf(filter->name, sizeof filter->name, "%s", check_text(L, -1, "name")) >=
            (int)sizeof filter->name)
        raise_message(L, "no device has a name of over %zu bytes", sizeof filter->name - 1);
    if (push_option(L, index, "min_memory")) {
        double bytes = check_number(L, -1, "min_memory");
        filter->min_memory = bytes >= 0x1p63 ? INT64_MAX : bytes > 0 ? (uint64_t)bytes : 0;
    }
    if (push_option(L, index, "min_compute"))
        filter->min_compute = check_number(L, -1, "min_compute");
    lua_settop(L, top);
}

static void push_from_table(lua_State *L, int index)
{
    static const char *const keys[] = { "type",        "name",     "min_memory",
                                        "min_compute", "wrapping", NULL };
    static const char *const wrapping_alone[] = { "wrapping", NULL };
    int first = lua_rawgeti(L, index, 1);
    lua_pop(L, 1);
    if (first != LUA_TNIL) {
        push_items(L, first == LUA_TNUMBER ? SPECIFIER_INDICES : SPECIFIER_LIST, index);
    } else if (push_option(L, index, "wrapping")) {
        check_options(L, index, wrapping_alone);
        push_items(L, SPECIFIER_WRAPPING_INDICES, lua_gettop(L));
    } else {
        check_options(L, index, keys);
        lua_pushnil(L);
        if (lua_next(L, index))
            push_filter(L, index);
        else
            push_new(L, SPECIFIER_LIST);
    }
}

/* Converts any spelling of a specifier, and leaves it on top of the stack, perhaps above other
 * values. Nil becomes one of the kind `absent`. */
static SpecifierBox *push_specifier(lua_State *L, int index, SpecifierKind absent)
{
    index = lua_absindex(L, index);
    int type = lua_type(L, index);
    Error err;
    if (type <= LUA_TNIL) {
        push_new(L, absent);
    } else if (type == LUA_TSTRING) {
        const char *text = check_text(L, index, "a device specifier");
        raise_unless(L, specifier_parse(text, push_new(L, absent), &err), &err);
    } else if (type == LUA_TNUMBER) {
        push_items(L, SPECIFIER_INDICES, index);
    } else if (type == LUA_TTABLE) {
        push_from_table(L, index);
    } else if (type == LUA_TFUNCTION) {
        push_new(L, SPECIFIER_FILTER);
        lua_pushvalue(L, index);
        lua_setiuservalue(L, -2, 1);
    } else if (device_test(L, index)) {
        push_items(L, SPECIFIER_SINGLE, index);
    } else if (object_test(L, state_of(L), index, CLASS_SPECIFIER)) {
        lua_pushvalue(L, index);
    } else {
        raise_message(L, "%s is no device specifier", describe_value(L, index).text);
    }
    return object_check(L, -1, CLASS_SPECIFIER);
}

/* Accepts a name, an entry of gpu.platforms(), or nil for any platform. */
static PlatformId check_platform(lua_State *L, int index)
{
    PlatformId platform = PLATFORM_ANY;
    Error err;
    if (lua_isnoneornil(L, index))
        return platform;
    if (!push_option(L, index, "name"))
        lua_pushvalue(L, index);
    raise_unless(L, platform_parse(check_text(L, -1, "the platform"), &platform, &err), &err);
    lua_pop(L, 1);
    return platform;
}

static bool filter_accepts(lua_State *L, int function, Device *device)
{
    lua_pushvalue(L, function);
    device_push(L, device);
    lua_call(L, 1, 1);
    bool accepts = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return accepts;
}

/* Returns the devices that match the specifier on top of the stack. The list's items are left on
 * the stack, because a filter function may use the specifier again. */
static DeviceList find_matches(lua_State *L, SpecifierBox *box, PlatformId within)
{
    Runtime *runtime = check_runtime(L);
    bool has_filter =
        lua_getiuservalue(L, -1, 1) == LUA_TFUNCTION && !runtime->options.backend.check;
    Error err;
    box->matches.count = 0;
    raise_unless(L, specifier_resolve(runtime, &box->specifier, within, &box->matches, &err), &err);
    size_t count = box->matches.count;
    DeviceList kept = { .items = lua_newuserdatauv(L, count * sizeof(Device *), 0) };
    for (size_t i = 0; i < count; i++)
        kept.items[i] = box->matches.items[i];
    for (size_t i = 0; i < count; i++)
        if (!has_filter || filter_accepts(L, -2, kept.items[i]))
            kept.items[kept.count++] = kept.items[i];
    return kept;
}

Device *device_check_specified(lua_State *L, int index)
{
    if (lua_isnoneornil(L, index))
        return device_current(L);
    Device *device = device_test(L, index);
    if (device)
        return device;
    int top = lua_gettop(L);
    SpecifierBox *box = push_specifier(L, index, SPECIFIER_FIRST);
    DeviceList matches = find_matches(L, box, PLATFORM_ANY);
    Error err;
    raise_unless(L, specifier_choose(check_runtime(L), &box->specifier, &matches, &device, &err),
                 &err);
    lua_settop(L, top);
    return device;
}

static int l_device(lua_State *L)
{
    device_push(L, device_check_specified(L, 1));
    return 1;
}

static int l_use(lua_State *L)
{
    if (lua_isnoneornil(L, 1))
        raise_type(L, 1, "a device specifier");
    Device *device = device_check_specified(L, 1);
    device_push(L, device);
    device->runtime->current = device;
    return 1;
}

static int l_devices(lua_State *L)
{
    PlatformId within = check_platform(L, 2);
    DeviceList matches = find_matches(L, push_specifier(L, 1, SPECIFIER_ALL), within);
    lua_newtable(L);
    for (size_t i = 0; i < matches.count; i++) {
        device_push(L, matches.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int l_specifier(lua_State *L)
{
    push_specifier(L, 1, SPECIFIER_FIRST);
    return 1;
}

static Specifier *check_self(lua_State *L)
{
    lua_settop(L, 2);
    return &((SpecifierBox *)object_check(L, 1, CLASS_SPECIFIER))->specifier;
}

static int l_specifier_to_device_list(lua_State *L)
{
    check_self(L);
    return l_devices(L);
}

/* The methods that make a new specifier of one kind from their argument. */
static int l_specifier_build(lua_State *L)
{
    SpecifierKind kind = (SpecifierKind)binding_index(L);
    check_self(L);
    if (kind == SPECIFIER_ALL || kind == SPECIFIER_FIRST)
        push_new(L, kind);
    else if (kind == SPECIFIER_TYPE_FLAGS)
        push_new(L, kind)->type_flags = check_type_flags(L, 2);
    else
        push_items(L, kind, 2);
    return 1;
}

static int l_specifier_kind(lua_State *L)
{
    lua_pushstring(L, specifier_kind_name(check_self(L)));
    return 1;
}

static int l_specifier_equal(lua_State *L)
{
    const SpecifierBox *a = object_test(L, state_of(L), 1, CLASS_SPECIFIER);
    const SpecifierBox *b = object_test(L, state_of(L), 2, CLASS_SPECIFIER);
    bool equal = a && b && specifier_equal(&a->specifier, &b->specifier);
    if (equal) {
        lua_getiuservalue(L, 1, 1);
        lua_getiuservalue(L, 2, 1);
        equal = lua_rawequal(L, -1, -2);
    }
    lua_pushboolean(L, equal);
    return 1;
}

static int l_specifier_tostring(lua_State *L)
{
    const Specifier *specifier = check_self(L);
    bool has_function = lua_getiuservalue(L, 1, 1) == LUA_TFUNCTION;
    Writer text = { 0 };
    writer_add_text(&text, "specifier(");
    specifier_write(&text, specifier);
    writer_add_text(&text, has_function ? " function)" : ")");
    push_writer(L, &text);
    return 1;
}

static const luaL_Reg methods[] = {
    [SPECIFIER_ALL] = { "all", l_specifier_build },
    [SPECIFIER_FIRST] = { "first", l_specifier_build },
    [SPECIFIER_SINGLE] = { "single", l_specifier_build },
    [SPECIFIER_LIST] = { "list", l_specifier_build },
    [SPECIFIER_INDICES] = { "indices", l_specifier_build },
    [SPECIFIER_WRAPPING_INDICES] = { "wrapping_indices", l_specifier_build },
    [SPECIFIER_TYPE_FLAGS] = { "type_flags", l_specifier_build },
    { "to_device_list", l_specifier_to_device_list },
    { 0 },
};

const Class specifier_class = {
    .name = "specifier",
    .methods = methods,
    .properties = (const luaL_Reg[]){ { "kind", l_specifier_kind }, { 0 } },
    .metamethods = (const luaL_Reg[]){ { "__eq", l_specifier_equal }, { 0 } },
    .tostring = l_specifier_tostring,
    .release = release,
};

const luaL_Reg specifier_functions[] = { { "device", l_device },
                                         { "use", l_use },
                                         { "devices", l_devices },
                                         { "specifier", l_specifier },
                                         { 0 } };
