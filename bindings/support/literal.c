/* Finds a string literal in a function's bytecode, for scripts whose text cannot be read, such as
 * those that an engine loads from an archive.
 *
 * The instruction that loads a literal has the line on which the literal ends. Counting the text's
 * line breaks back from there gives the line on which it starts. */
#include "bindings/support/origin.h"

typedef struct {
    Bytes text;
    int line_breaks, call_line;
    int best; /* 0 until the text is found */
} LiteralSearch;

/* If the previous instruction is on one of the lines that the literal would span, then the literal
 * spells its line breaks as \n, and has no lines of its own to report. */
static void note_use(LiteralSearch *search, int line, int previous_line)
{
    int first_line = line - search->line_breaks;
    if (first_line >= MAX(previous_line, 1))
        search->best = literal_choose_line(search->best, first_line, search->call_line);
}

#if COMPAT_IS_LUAJIT

/* Pushes two results of jit.util[name](f, number). jit.util is at the stack index `module`, and the
 * Lua function f is just below it. */
static void ask_jit(lua_State *L, int module, const char *name, lua_Integer number)
{
    lua_getfield(L, module, name);
    lua_pushvalue(L, module - 1);
    lua_pushinteger(L, number);
    lua_call(L, 2, 2);
}

static int line_of_instruction(lua_State *L, int module, int position)
{
    ask_jit(L, module, "funcinfo", position);
    lua_getfield(L, -2, "currentline");
    return (int)lua_tointeger(L, -1);
}

/* Pushes jit.util, or nil if the host has not opened LuaJIT's library. */
static void push_jit_util(lua_State *L)
{
    lua_getfield(L, LUA_REGISTRYINDEX, "_PRELOAD");
    if (lua_istable(L, -1)) {
        lua_getfield(L, -1, "jit.util");
        lua_remove(L, -2);
    }
    if (lua_isfunction(L, -1))
        lua_call(L, 0, 1);
}

/* Searches the function on top of the stack. */
static void search_function(lua_State *L, LiteralSearch *search)
{
    enum { LAST_OPERAND_MODE = 15 << 7, STRING_CONSTANT = 10 << 7 };
    push_jit_util(L);
    int module = lua_gettop(L);
    for (int position = 1; lua_istable(L, module); position++, lua_settop(L, module)) {
        ask_jit(L, module, "funcbc", position);
        if (lua_isnil(L, -2))
            return;
        if ((lua_tointeger(L, -1) & LAST_OPERAND_MODE) != STRING_CONSTANT)
            continue;
        ask_jit(L, module, "funck", -1 - (lua_Integer)((uint32_t)lua_tointeger(L, -2) >> 16));
        Bytes constant;
        constant.data = lua_tolstring(L, -2, &constant.size);
        if (constant.data && bytes_equal(constant, search->text))
            note_use(search, line_of_instruction(L, module, position),
                     line_of_instruction(L, module, position - 1));
    }
}

#else

/* The format is that of Lua 5.4's ldump.c and lopcodes.h. */
enum { HEADER_SIZE = 32, INSTRUCTION_SIZE = 4, UPVALUE_SIZE = 3, ABSOLUTE_LINE = -0x80 };
enum { OP_LOADK = 3, OP_SETTABUP = 15, OP_SETFIELD = 18 };

static size_t take_count(Cursor *dump)
{
    size_t count = 0;
    uint64_t byte;
    do {
        byte = take_integer(dump, 1);
        count = count << 7 | (byte & 0x7f);
    } while (!(byte & 0x80) && !dump->failed);
    return count;
}

static Bytes take_lua_string(Cursor *dump)
{
    size_t count = take_count(dump);
    return take_raw(dump, count ? count - 1 : 0);
}

/* Returns the index of the constant that equals the text, or SIZE_MAX. */
static size_t take_constants(Cursor *dump, Bytes text)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0, count = take_count(dump); i < count; i++) {
        uint64_t type = take_integer(dump, 1) & 0xf;
        if (type == LUA_TNUMBER)
            take_raw(dump, sizeof(lua_Number));
        else if (type == LUA_TSTRING && bytes_equal(take_lua_string(dump), text))
            found = i;
    }
    return found;
}

/* Whether the instruction loads the constant with that index, or stores it in a table. */
static bool uses_constant(uint64_t instruction, size_t index)
{
    uint64_t opcode = instruction & 0x7f;
    if (opcode == OP_LOADK)
        return instruction >> 15 == index;
    bool stores_constant = opcode >= OP_SETTABUP && opcode <= OP_SETFIELD && instruction >> 15 & 1;
    return stores_constant && instruction >> 24 == index;
}

/* An instruction's line is stored as a difference from the previous line. A difference of
 * ABSOLUTE_LINE means that the line is the next entry of a second list. */
static void take_lines(Cursor *dump, Cursor code, int line, size_t constant, LiteralSearch *search)
{
    Bytes steps = take_raw(dump, take_count(dump));
    take_count(dump); /* the length of the second list */
    for (size_t i = 0; i < steps.size; i++) {
        int previous_line = line;
        if ((int8_t)steps.data[i] == ABSOLUTE_LINE) {
            take_count(dump);
            line = (int)take_count(dump);
        } else {
            line += (int8_t)steps.data[i];
        }
        if (uses_constant(take_integer(&code, INSTRUCTION_SIZE), constant))
            note_use(search, line, previous_line);
    }
}

static void skip_variable_names(Cursor *dump)
{
    for (size_t locals = take_count(dump); locals; locals--) {
        take_lua_string(dump);
        take_count(dump);
        take_count(dump);
    }
    for (size_t upvalues = take_count(dump); upvalues; upvalues--)
        take_lua_string(dump);
}

/* function = source first-line last-line 3 * byte code constants upvalues functions lines names */
static void take_function(Cursor *dump, LiteralSearch *search)
{
    take_lua_string(dump);
    int first_line = (int)take_count(dump);
    take_count(dump);
    take_raw(dump, 3);
    Cursor code = { .rest = take_raw(dump, take_count(dump) * INSTRUCTION_SIZE) };
    size_t constant = take_constants(dump, search->text);
    take_raw(dump, take_count(dump) * UPVALUE_SIZE);
    for (size_t inner = take_count(dump); inner; inner--)
        take_function(dump, search);
    take_lines(dump, code, first_line, constant, search);
    skip_variable_names(dump);
}

static int add_to_dump(lua_State *L, const void *bytes, size_t size, void *dump)
{
    (void)L;
    writer_add(dump, (Bytes){ bytes, size });
    return 0;
}

/* Searches the function on top of the stack, and those that are defined in it. */
static void search_function(lua_State *L, LiteralSearch *search)
{
    Writer dump = { 0 };
    /* Lua's symbols are weak, and a host with a static Lua may not export this one. */
    if (lua_dump && !lua_dump(L, add_to_dump, &dump, false) && !dump.failed) {
        Cursor cursor = { .rest = writer_bytes(&dump) };
        take_raw(&cursor, HEADER_SIZE);
        take_function(&cursor, search);
    }
    writer_free(&dump);
}

#endif

int literal_find_line(lua_State *L, lua_Debug *frame, Bytes text)
{
    LiteralSearch search = { .text = text, .call_line = frame->currentline };
    for (size_t i = 0; i < text.size; i++)
        search.line_breaks += text.data[i] == '\n';
    int top = lua_gettop(L);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_getinfo(L, "f", frame);
    search_function(L, &search);
    lua_settop(L, top);
    return search.best;
}
