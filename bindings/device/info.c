/* dev.info and dev.attributes: read-only tables that ask the device for a value when it is read. */
#include "bindings/device/device.h"
#include "bindings/support/arguments.h"

#include <string.h>

typedef struct {
    Device *device;
    const InfoTable *table;
} InfoBox;

void info_push(lua_State *L, Device *device, const InfoTable *table)
{
    *(InfoBox *)object_new(L, state_of(L), CLASS_INFO, sizeof(InfoBox), 0) =
        (InfoBox){ device, table };
}

static void push_set(lua_State *L, const char *words)
{
    lua_newtable(L);
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' ')) {
        lua_pushlstring(L, words, length);
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
    }
}

static void push_value(lua_State *L, const InfoValue *value)
{
    switch (value->kind) {
    case INFO_INTEGER:
        lua_pushinteger(L, value->integer);
        break;
    case INFO_NUMBER:
        lua_pushnumber(L, value->number);
        break;
    case INFO_BOOLEAN:
        lua_pushboolean(L, value->integer != 0);
        break;
    case INFO_STRING:
        lua_pushstring(L, value->text);
        break;
    case INFO_LIST:
        lua_newtable(L);
        for (int i = 0; i < value->list_length; i++) {
            lua_pushinteger(L, value->list[i]);
            lua_rawseti(L, -2, i + 1);
        }
        break;
    case INFO_SET:
        push_set(L, value->text);
        break;
    }
}

/* Returns false, with the reason in err, if the device has no answer. Raises for other failures. */
static bool read_value(lua_State *L, const InfoBox *info, size_t index, InfoValue *value,
                       Error *err)
{
    bool answered = info->table->read(info->device, index, value, err);
    raise_unless(L, answered || err->kind == ERROR_UNAVAILABLE, err);
    return answered;
}

static size_t check_key(lua_State *L, const InfoTable *table, int key_index)
{
    Nearest nearest = { .wanted = check_text(L, key_index, "the key") };
    size_t index;
    if (info_find(table, nearest.wanted, &index))
        return index;
    for (index = 0; table->key(index); index++)
        nearest_consider(&nearest, table->key(index));
    raise_message(L, "unknown key '%s' of device %s%s", nearest.wanted, table->name,
                  nearest_hint(&nearest).text);
}

int info_push_answer(lua_State *L, Device *device, const InfoTable *table, int key_index)
{
    InfoValue value;
    Error err;
    if (read_value(L, &(InfoBox){ device, table }, check_key(L, table, key_index), &value, &err)) {
        push_value(L, &value);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, err.message);
    return 2;
}

/* Pushes the first key from `index` on that has an answer, and its value. Returns the index after
 * that key, or 0 if there is none. */
static size_t push_next(lua_State *L, const InfoBox *info, size_t index)
{
    InfoValue value;
    Error err;
    for (; info->table->key(index); index++) {
        if (read_value(L, info, index, &value, &err)) {
            lua_pushstring(L, info->table->key(index));
            push_value(L, &value);
            return index + 1;
        }
    }
    return 0;
}

static int l_info_index(lua_State *L)
{
    const InfoBox *info = object_check(L, 1, CLASS_INFO);
    if (!member_push(L))
        lua_pop(L, info_push_answer(L, info->device, info->table, 2) - 1);
    return 1;
}

static int l_info_next(lua_State *L)
{
    const InfoBox *info = object_check(L, 1, CLASS_INFO);
    return push_next(L, info, lua_isnoneornil(L, 2) ? 0 : check_key(L, info->table, 2) + 1) ? 2 : 0;
}

static int l_info_pairs(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, l_info_next, 1);
    lua_pushvalue(L, 1);
    return 2;
}

static int l_info_table(lua_State *L)
{
    const InfoBox *info = object_check(L, 1, CLASS_INFO);
    lua_newtable(L);
    for (size_t index = 0; (index = push_next(L, info, index));)
        lua_rawset(L, -3);
    return 1;
}

static void format_value(const InfoValue *value, Writer *line)
{
    switch (value->kind) {
    case INFO_INTEGER:
        writer_format(line, "%lld", (long long)value->integer);
        break;
    case INFO_NUMBER:
        writer_format(line, "%.1f", value->number);
        break;
    case INFO_BOOLEAN:
        writer_add_text(line, value->integer ? "true" : "false");
        break;
    case INFO_LIST:
        for (int i = 0; i < value->list_length; i++)
            writer_format(line, "%s%lld", i ? " " : "", (long long)value->list[i]);
        writer_add_text(line, value->list_length ? "" : "(none)");
        break;
    default:
        writer_add_text(line, value->text[0] ? value->text : "(none)");
    }
}

static int l_info_tostring(lua_State *L)
{
    const InfoBox *info = object_check(L, 1, CLASS_INFO);
    size_t width = 0;
    for (size_t i = 0; info->table->key(i); i++)
        width = MAX(width, strlen(info->table->key(i)));

    Writer text = { 0 };
    for (size_t i = 0; info->table->key(i); i++) {
        InfoValue value;
        Error err;
        writer_format(&text, "%s%-*s  ", i ? "\n" : "", (int)width, info->table->key(i));
        if (info->table->read(info->device, i, &value, &err)) {
            format_value(&value, &text);
        } else if (err.kind == ERROR_UNAVAILABLE) {
            writer_format(&text, "(no answer: %s)", err.message);
        } else {
            writer_free(&text);
            raise_error(L, &err);
        }
    }
    push_writer(L, &text);
    return 1;
}

const Class info_class = {
    .name = "info table",
    .methods = (const luaL_Reg[]){ { "table", l_info_table }, { 0 } },
    .metamethods =
        (const luaL_Reg[]){ { "__index", l_info_index }, { "__pairs", l_info_pairs }, { 0 } },
    .tostring = l_info_tostring,
};
