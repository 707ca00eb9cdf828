#include "bindings/examine/examine.h"

#include "base/embedded.h"
#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"
#include "bindings/values/decode.h"
#include "bindings/values/dim3.h"
#include "core/code/module_compile.h"
#include "core/examine/analysis.h"
#include "core/examine/tracing.h"
#include "types/number.h"

#include <inttypes.h>
#include <stdio.h>

#define EXAMINATION_TYPE "gpulua.examination"

extern const EmbeddedFile lua_sources[];

static const char listings_key;

/* A userdata, whose finaliser frees the results if making their tables raises. */
typedef struct Examination {
    LaunchTaker taker; /* first, so that `take` can find the rest */
    bool (*run)(struct Examination *self, const ExaminedLaunch *launch, Error *err);
    const State *state;
    Module *module;          /* retained */
    const char *kernel_name; /* interned */
    Bytes source;            /* a copy of the text that the kernel was compiled from */
    Analysis analysis;
    Tracing tracing;
} Examination;

static void clear(Examination *self)
{
    analysis_free(&self->analysis);
    tracing_free(&self->tracing);
    source_free(&self->source);
    if (self->module)
        module_release(self->module);
    self->module = NULL;
}

static int l_clear(lua_State *L)
{
    clear(lua_touserdata(L, 1));
    return 0;
}

static bool list_arrays(const State *state, BufferList *out, Error *err)
{
    for (const Handle *handle = state->handles; handle; handle = handle->next) {
        if (handle->class != CLASS_ARRAY && handle->class != CLASS_ELEMENT)
            continue;
        const Array *array = array_resolved(&((const ArrayBox *)handle)->array);
        if (!array_is_lazy(array) && !LIST_PUSH(*out, array->buffer))
            return FAIL_NO_MEMORY(err);
    }
    return true;
}

static bool take(LaunchTaker *taker, Module *module, Function *function, const LaunchConfig *config,
                 const LaunchArguments *arguments, Error *err)
{
    Examination *self = (Examination *)taker;
    const LoadedProgram *loaded = function->loaded;
    Bytes source = loaded->source.data ? loaded->source : module_unit_source(module, loaded->unit);
    BufferList others = { 0 };
    ExaminedLaunch launch = { module, function, config, arguments, &others };
    self->module = module_retain(module);
    bool ok = source_copy(source, &self->source, err) && list_arrays(self->state, &others, err) &&
              self->run(self, &launch, err);
    self->kernel_name = function->name;
    LIST_FREE(others);
    if (!ok)
        clear(self);
    return ok;
}

static int l_hand_over(lua_State *L)
{
    Examination *self = lua_touserdata(L, lua_upvalueindex(2));
    launcher_hand_over(L, &self->taker);
    return 0;
}

/* Replaces the launcher and the arguments, which are all of the stack, with the examination. */
static Examination *examine(lua_State *L, Examination wanted)
{
    object_check(L, 1, CLASS_LAUNCHER);
    int count = lua_gettop(L);
    Examination *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = wanted;
    self->taker.take = take;
    self->state = state_of(L);
    luaL_newmetatable(L, EXAMINATION_TYPE);
    lua_pushcfunction(L, l_clear);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, l_hand_over, 2);
    lua_insert(L, 1);
    lua_insert(L, 1);
    lua_call(L, count, 0);
    return self;
}

/* Pushes a function of bindings/lua/listings.lua, which is loaded on first use. */
static void push_listing_function(lua_State *L, const char *name)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &listings_key) == LUA_TNIL) {
        const EmbeddedFile *file = embedded_find(lua_sources, "listings.lua");
        lua_pop(L, 1);
        if (luaL_loadbuffer(L, file->text, file->size, EMBEDDED_CHUNK_PREFIX "listings.lua"))
            lua_error(L);
        lua_call(L, 0, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &listings_key);
    }
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

/* Makes the table on top of the stack print beside its source, and clears the examination. */
static int return_listing(lua_State *L, Examination *self, const char *metatable_maker)
{
    const CompileRequest *request = &self->module->source.request;
    set_string_field(L, "kernel", self->kernel_name);
    push_listing_function(L, metatable_maker);
    lua_newtable(L);
    set_string_field(L, "text", self->source.data);
    // NOLINTNEXTLINE(*.NullDereference): `take` has set the module
    set_string_field(L, "file", request->path);
    set_integer_field(L, "line", (uint64_t)MAX(request->first_line, 1));
    lua_newtable(L);
    for (size_t i = 0; i < request->header_count; i++)
        set_string_field(L, request->headers[i].name, request->headers[i].text.data);
    lua_setfield(L, -2, "headers");
    clear(self);
    lua_call(L, 1, 1);
    lua_setmetatable(L, -2);
    return 1;
}

/* Code with no line information is known by the lines of its PTX. */
static void push_place(lua_State *L, const Examination *self, const char *path, uint32_t line)
{
    const ModuleSource *source = &self->module->source;
    /* The compiler puts a folder before a REPL definition's <name>. */
    const char *definition = path ? strstr(path, "/<") : NULL;
    path = definition ? definition + 1 : path;
    lua_newtable(L);
    // NOLINTNEXTLINE(*.NullDereference): `take` has set the module
    set_string_field(L, "file", path ? path : source->is_image ? source->request.path : "PTX");
    set_integer_field(L, "line", line);
}

static void set_boolean_field(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

static bool run_check(Examination *self, const ExaminedLaunch *launch, Error *err)
{
    (void)self;
    return examine_check(launch, err);
}

/* launcher:check(...) -> true */
int l_launcher_check(lua_State *L)
{
    clear(examine(L, (Examination){ .run = run_check }));
    lua_pushboolean(L, true);
    return 1;
}

static bool run_analyze(Examination *self, const ExaminedLaunch *launch, Error *err)
{
    return examine_analyze(launch, &self->analysis, err);
}

static void push_line_cost(lua_State *L, const Examination *self, const LineCost *line)
{
    static const char *const kinds[] = { "global load", "global store", "shared load",
                                         "shared store", "branch" };
    push_place(L, self, line->path, line->line);
    set_string_field(L, "kind", kinds[line->kind]);
    set_integer_field(L, "requests", line->requests);
    set_integer_field(L, "cost", line->cost);
    set_integer_field(L, "ideal", line->ideal);
    Description hint = analysis_hint(&self->analysis, line);
    if (hint.text[0])
        set_string_field(L, "hint", hint.text);
}

/* launcher:analyze(...) -> report */
int l_launcher_analyze(lua_State *L)
{
    Examination *self = examine(L, (Examination){ .run = run_analyze });
    const LaunchCosts *costs = &self->analysis.costs;
    const KernelFigures *figures = &self->analysis.figures;
    uint64_t blocks = dim3_total(self->analysis.replica.launch.grid);
    lua_newtable(L);
    for (size_t i = 0; i < costs->lines.count; i++) {
        push_line_cost(L, self, &costs->lines.items[i]);
        lua_rawseti(L, -2, (int)i + 1);
    }
    set_integer_field(L, "blocks", blocks);
    set_integer_field(L, "blocks_run", costs->blocks_run);
    set_boolean_field(L, "sampled", costs->blocks_run < blocks || costs->is_cut_short);
    set_boolean_field(L, "cut_short", costs->is_cut_short);
    Description hint = analysis_launch_hint(&self->analysis);
    if (hint.text[0])
        set_string_field(L, "hint", hint.text);
    if (figures->arch[0]) {
        set_string_field(L, "arch", figures->arch);
        set_integer_field(L, "registers", figures->registers);
        set_integer_field(L, "spilled_bytes", figures->spilled_bytes);
        set_number_field(L, "occupancy", figures->occupancy);
        set_string_field(L, "limited_by", figures->limited_by);
    }
    return return_listing(L, self, "report_metatable");
}

static bool run_trace(Examination *self, const ExaminedLaunch *launch, Error *err)
{
    return examine_trace(launch, &self->tracing, err);
}

/* Reads an option that is a number, a list of up to three, or a dim3. What is missing is 0. */
static Dim3 check_index(lua_State *L, int options, const char *key)
{
    uint32_t axes[3] = { 0 };
    if (!push_option(L, options, key))
        return (Dim3){ 0 };
    int value = lua_gettop(L);
    if (object_test(L, state_of(L), value, CLASS_DIM3))
        return dim3_check(L, value, key);
    if (!lua_istable(L, value))
        return (Dim3){ (uint32_t)check_integer(L, value, key, 0, UINT32_MAX), 0, 0 };
    size_t count = check_list(L, value, key);
    if (count > COUNT_OF(axes))
        raise_message(L, "%s has %d indices, and may have at most 3", key, (int)count);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, value, (int)i + 1);
        axes[i] = (uint32_t)check_integer(L, -1, key, 0, UINT32_MAX);
    }
    return (Dim3){ axes[0], axes[1], axes[2] };
}

/* A single byte may well be given the value that marks an unset one. */
static bool is_unset(const unsigned char *bytes, size_t size)
{
    return size > 1 && bytes[0] == TRACE_UNSET_BYTE && !memcmp(bytes, bytes + 1, size - 1);
}

/* Like decode_value, but leaves out the fields and the elements that have not been written. A
 * pointer becomes text, as it is an address among the copies. */
static void push_traced(lua_State *L, const unsigned char *bytes, const Type *type)
{
    const Snapshot from = { .bytes = bytes };
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    if (type->kind == TYPE_POINTER) {
        char text[24];
        snprintf(text, sizeof text, "0x%" PRIx64, LOAD_AS(uint64_t, bytes));
        lua_pushstring(L, text);
        return;
    }
    if (type->kind != TYPE_ARRAY && !type_has_fields(type)) {
        decode_value(L, &from, type, 0);
        return;
    }
    lua_newtable(L);
    for (size_t i = 0; type->kind == TYPE_ARRAY && i < type->count; i++) {
        const unsigned char *element = bytes + i * type->element->size;
        if (is_unset(element, type->element->size))
            continue;
        push_traced(L, element, type->element);
        lua_rawseti(L, -2, (int)i + 1);
    }
    for (const Field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (field->bit_count)
            decode_field(L, &from, field, field->offset);
        else if (is_unset(bytes + field->offset, field->type->size))
            continue;
        else
            push_traced(L, bytes + field->offset, field->type);
        lua_setfield(L, -2, field->name);
    }
}

static const unsigned char *traced_bytes(const Tracing *tracing, size_t offset)
{
    return (const unsigned char *)writer_text(&tracing->trace.values) + offset;
}

/* These two push a table of what the step did. It starts at item *next, which they advance. */

static void push_changes(lua_State *L, const Tracing *tracing, size_t step, size_t *next)
{
    const Probed *probed = &tracing->replica.probed;
    lua_newtable(L);
    for (; *next < tracing->trace.changes.count; ++*next) {
        TraceChange change = tracing->trace.changes.items[*next];
        NamedVariable variable = probed->named.items[change.variable];
        const unsigned char *bytes = traced_bytes(tracing, change.value);
        if (change.step != step)
            break;
        if (probed->traced.items[change.variable].is_reference &&
            is_unset(bytes, variable.type->size))
            continue;
        push_traced(L, bytes, variable.type);
        lua_setfield(L, -2, variable.name);
    }
}

static void push_stores(lua_State *L, const Tracing *tracing, size_t step, size_t *next)
{
    lua_newtable(L);
    for (int count = 1; *next < tracing->stores.list.count; ++*next, count++) {
        NamedStore store = tracing->stores.list.items[*next];
        if (store.step != step)
            break;
        lua_newtable(L);
        set_string_field(L, "name", store.name);
        push_traced(L, traced_bytes(tracing, store.value), store.type);
        lua_setfield(L, -2, "value");
        lua_rawseti(L, -2, count);
    }
}

/* launcher:trace({ block = index, thread = index }, ...) -> steps */
static int l_launcher_trace(lua_State *L)
{
    enum { WHICH = 2 };
    int count = lua_gettop(L);
    object_check(L, 1, CLASS_LAUNCHER);
    check_table(L, WHICH, "the thread to trace, such as { block = 0, thread = 5 },");
    check_options(L, WHICH, (const char *const[]){ "block", "thread", NULL });
    Examination wanted = { .run = run_trace };
    wanted.tracing.block = check_index(L, WHICH, "block");
    wanted.tracing.thread = check_index(L, WHICH, "thread");
    lua_settop(L, count);
    lua_remove(L, WHICH);

    Examination *self = examine(L, wanted);
    const ThreadTrace *trace = &self->tracing.trace;
    lua_newtable(L);
    for (size_t step = 0, change = 0, store = 0; step < trace->steps.count; step++) {
        push_place(L, self, trace->steps.items[step].path, trace->steps.items[step].line);
        push_changes(L, &self->tracing, step, &change);
        lua_setfield(L, -2, "values");
        push_stores(L, &self->tracing, step, &store);
        lua_setfield(L, -2, "stores");
        lua_rawseti(L, -2, (int)step + 1);
    }
    set_boolean_field(L, "cut_short", trace->is_cut_short);
    if (self->tracing.fault)
        set_string_field(L, "fault", self->tracing.fault);
    return return_listing(L, self, "trace_metatable");
}

const luaL_Reg examine_methods[] = {
    { "check", l_launcher_check },
    { "analyze", l_launcher_analyze },
    { "trace", l_launcher_trace },
    { 0 },
};
