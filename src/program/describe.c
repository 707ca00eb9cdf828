#include "program/describe.h"

#include "program/names.h"
#include "ptx/body.h"

/* PTX distinguishes floats from integers, but declares every integer, enum and pointer unsigned. */
static const Type *scalar_from_ptx(OwnedProgram *owned, PtxType type)
{
    if (type == PTX_F32 || type == PTX_F64)
        return type_find(type == PTX_F32 ? "float" : "double");
    return program_untyped(owned, ptx_type_size(type), ptx_type_size(type));
}

static const Type *type_from_ptx(OwnedProgram *owned, const PtxVariable *variable)
{
    size_t width = ptx_type_size(variable->type);
    if (variable->size == width && !variable->is_array)
        return scalar_from_ptx(owned, variable->type);
    if (variable->space == PTX_PARAM)
        return program_untyped(owned, variable->size, variable->align);
    const Type *element =
        width == 1 ? type_scalar(TYPE_UINT8) : scalar_from_ptx(owned, variable->type);
    return program_array(owned, element, variable->size / width);
}

/* A walk over the symbols that a kernel names, the symbols that those name, and so on. */
typedef struct {
    const PtxModule *module;
    bool *seen; /* a flag for each function, and then one for each variable */
    PtxSymbol *pending;
    size_t pending_count;
} UsesWalk;

static void reach(UsesWalk *walk, PtxSymbol symbol)
{
    if (!symbol.function && !symbol.variable)
        return;
    size_t index = symbol.function ? symbol.function->index
                                   : walk->module->functions.count + symbol.variable->index;
    if (!walk->seen[index])
        walk->pending[walk->pending_count++] = symbol;
    walk->seen[index] = true;
}

/* Finds the reads of 1D textures, whose opcodes end in ".1d.v4.<texel type>.<coordinate type>". */
static unsigned texture_uses(Bytes rest)
{
    static const char mark[] = ".1d.v4.";
    const size_t length = strlen(".1d.v4.f32.s32");
    unsigned uses = 0;
    for (;;) {
        const char *at = bytes_find(rest, mark);
        if (!at || (size_t)(bytes_end(rest) - at) < length)
            return uses;
        Bytes coordinate_type = bytes_between(at + length - strlen(".s32"), at + length);
        if (bytes_are(coordinate_type, ".s32"))
            uses |= USES_TEX1D_FETCH;
        if (bytes_are(coordinate_type, ".f32"))
            uses |= USES_TEX1D;
        rest = bytes_between(at + length, bytes_end(rest));
    }
}

bool function_involves_pointers(const PtxFunction *function)
{
    return function_is_pointed_to(function) ||
           (function->body.size && bytes_find(function->body, ".callprototype"));
}

static unsigned reachable_uses(UsesWalk *walk, const PtxFunction *kernel)
{
    unsigned uses = 0;
    reach(walk, (PtxSymbol){ .function = kernel });
    while (walk->pending_count) {
        PtxSymbol symbol = walk->pending[--walk->pending_count];
        const PtxVariable *variable = symbol.variable;
        if (variable && variable->space == PTX_SHARED && variable->is_extern)
            uses |= USES_DYNAMIC_SHARED;
        if (variable && variable_is_in_device_memory(variable) &&
            symbol_is_function_static(variable->name))
            uses |= USES_STATIC_VARIABLES;
        if (symbol.function && function_involves_pointers(symbol.function))
            uses |= USES_FUNCTION_POINTERS;
        if (symbol.function && symbol.function->body.size)
            uses |= texture_uses(symbol.function->body);
        for (size_t i = 0; variable && i < variable->relocation_count; i++)
            reach(walk, variable->relocations[i].target);
        for (size_t i = 0; symbol.function && i < symbol.function->reference_count; i++)
            reach(walk, symbol.function->references[i]);
    }
    return uses;
}

bool describe_uses(const PtxModule *module, const PtxFunction *kernel, unsigned *out)
{
    size_t count = module->functions.count + module->variables.count;
    UsesWalk walk = { .module = module,
                      .seen = calloc(count, sizeof *walk.seen),
                      .pending = calloc(count, sizeof *walk.pending) };
    bool ok = walk.seen && walk.pending;
    *out = ok ? reachable_uses(&walk, kernel) : 0;
    free(walk.seen);
    free(walk.pending);
    return ok;
}

bool describe_kernel(OwnedProgram *owned, const PtxModule *module, const PtxFunction *function,
                     KernelInfo *kernel)
{
    Parameter *parameters =
        arena_alloc(&owned->arena, function->parameter_count, sizeof *parameters);
    if (!parameters)
        return false;
    for (size_t i = 0; i < function->parameter_count; i++) {
        parameters[i] = (Parameter){ .name = program_parameter_number(owned, i),
                                     .type = type_from_ptx(owned, &function->parameters[i]),
                                     .offset = function->parameters[i].offset };
        if (!parameters[i].name || !parameters[i].type)
            return false;
    }
    Bytes heading = bytes_between(function->text.data, function->body.data);
    *kernel = (KernelInfo){ .name = symbol_name(&owned->arena, function->name),
                            .symbol = arena_format(&owned->arena, "%s", function->name),
                            .parameters = parameters,
                            .parameter_count = function->parameter_count,
                            .argument_size = function->parameter_size,
                            .required_block = function->required_block,
                            .grid_counts_clusters = bytes_find(heading, ".blocksareclusters") };
    return kernel->name && kernel->symbol && describe_uses(module, function, &kernel->uses);
}

static bool mentions_surfaces(Bytes body)
{
    static const char *const surface_opcodes[] = { "suld.", "sust.", "sured.", "suq." };
    for (size_t i = 0; i < COUNT_OF(surface_opcodes); i++)
        if (bytes_find(body, surface_opcodes[i]))
            return true;
    return false;
}

/* Returns the first item within the instruction's square brackets, or NULL if it has none. */
static const PtxOperand *address_base(const PtxInstruction *instruction)
{
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS && instruction->operands[i].count)
            return instruction->operands[i].items;
    return NULL;
}

/* Updates `origins`, which gives for each register the parameter whose value it last received. */
static void track_origin(const PtxInstruction *instruction, const PtxVariable **origins)
{
    if (instruction->operand_count != 2 || instruction->operands[0].kind != PTX_OPERAND_REGISTER)
        return;
    const PtxOperand *from = &instruction->operands[1], *address = address_base(instruction);
    const PtxVariable **origin = &origins[instruction->operands[0].index];
    if (bytes_start_with(instruction->opcode, "ld.param") && address)
        *origin = address->kind == PTX_OPERAND_SYMBOL ? address->symbol.variable : NULL;
    else if (bytes_start_with(instruction->opcode, "mov."))
        *origin = from->kind == PTX_OPERAND_REGISTER ? origins[from->index] : NULL;
}

bool describe_surfaces(OwnedProgram *owned, const PtxModule *module, const PtxFunction *kernel,
                       KernelInfo *described)
{
    Parameter *parameters = (Parameter *)described->parameters;
    PtxBody body = { 0 };
    /* A body that our parser refuses is no error here, since the driver may still accept it. */
    if (!mentions_surfaces(kernel->body) || !ptx_body_read(&body, module, kernel, &(Error){ 0 }))
        return true;
    const PtxVariable **origins = calloc((size_t)body.register_count + 1, sizeof(void *));
    const Type *surface = program_surface(owned);
    bool ok = origins && surface;
    for (size_t at = 0; ok && at < body.instructions.count; at++) {
        const PtxInstruction *instruction = &body.instructions.items[at];
        const PtxOperand *handle = address_base(instruction);
        if (handle && handle->kind == PTX_OPERAND_REGISTER &&
            mentions_surfaces(instruction->opcode))
            for (size_t i = 0; i < kernel->parameter_count; i++)
                if (origins[handle->index] == &kernel->parameters[i] &&
                    parameters[i].type->size == surface->size)
                    parameters[i].type = surface;
        track_origin(instruction, origins);
    }
    free((void *)origins);
    ptx_body_free(&body);
    return ok;
}

static Bytes initial_bytes(const PtxVariable *variable)
{
    return (Bytes){ (const char *)variable->initial, variable->initial_size };
}

static bool read_initial_value(OwnedProgram *owned, const PtxVariable *variable, GlobalInfo *global)
{
    global->initial_hash = program_hash_initial_bytes(initial_bytes(variable));
    for (size_t i = 0; i < variable->relocation_count; i++) {
        const PtxRelocation *relocation = &variable->relocations[i];
        const PtxVariable *target = relocation->target.variable;
        InitialAddress address = { .offset = relocation->offset,
                                   .target =
                                       target ? target->name : relocation->target.function->name,
                                   .addend = relocation->addend,
                                   .is_function = !target,
                                   .target_size = target ? target->size : 0,
                                   .target_bytes = target ? initial_bytes(target) : bytes_of("") };
        if (!program_add_initial_address(owned, global, address))
            return false;
    }
    return true;
}

bool describe_global(OwnedProgram *owned, const PtxVariable *variable, GlobalInfo *global)
{
    global->type = type_from_ptx(owned, variable);
    return global->type && program_name_global(owned, global, variable->name) &&
           read_initial_value(owned, variable, global);
}

bool describe_module(OwnedProgram *owned, const PtxModule *module)
{
    Program *program = &owned->program;
    KernelInfo *kernels = arena_alloc(&owned->arena, module->functions.count, sizeof *kernels);
    GlobalInfo *globals = arena_alloc(&owned->arena, module->variables.count, sizeof *globals);
    program->kernels = kernels;
    program->globals = globals;
    program->prints = module_prints(module);

    bool ok = kernels && globals;
    for (size_t i = 0; ok && i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        if (!function_is_kernel(function))
            continue;
        KernelInfo *kernel = &kernels[program->kernel_count++];
        ok = describe_kernel(owned, module, function, kernel) &&
             describe_surfaces(owned, module, function, kernel);
    }
    for (size_t i = 0; ok && i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        if (variable_is_in_device_memory(variable) && !symbol_is_the_compilers(variable->name))
            ok = describe_global(owned, variable, &globals[program->global_count++]);
    }
    return ok;
}
