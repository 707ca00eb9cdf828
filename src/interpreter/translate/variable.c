/* Gives variables their storage, and translates the taking of their addresses.
 *
 * A function's local variables and parameters are rows of its frame, one word to a row, so an
 * access at a constant offset is just a move. NVRTC packs a function's locals into one array, the
 * depot, and addresses each as %SP plus a constant. We take those constants as the boundaries
 * between variables, which gives each variable its own bounds. */
#include "interpreter/machine.h"
#include "interpreter/source.h"
#include "interpreter/translate/translator.h"

enum { MAX_LOCAL_SIZE = 512 << 10, RESERVED_SHARED_SIZE = 1 << 10, MAX_SHARED_VARIABLES = 1 << 11 };

bool is_variadic(const PtxVariable *variable)
{
    return variable->space == PTX_PARAM && !variable->size;
}

uint32_t variable_rows(const PtxVariable *variable)
{
    if (is_variadic(variable))
        return 2;
    return (uint32_t)divide_up(MAX(MIN(variable->size, MAX_LOCAL_SIZE), 1), 4);
}

void align_frames(Translator *t, uint64_t bytes)
{
    while (t->kernel->frame_align < MIN(bytes / 4, MAX_STACK_ROWS))
        t->kernel->frame_align *= 2;
}

static uint32_t add_frame_rows(Translator *t, uint32_t rows, uint32_t align_bytes)
{
    align_frames(t, align_bytes);
    uint32_t first = (uint32_t)round_up(t->function.frame_rows, divide_up(align_bytes, 4));
    if (first + rows > MAX_STACK_ROWS)
        fail(t, "a function needs too much local memory");
    t->function.frame_rows = first + rows;
    return first;
}

static void place_in_frame(Translator *t, const PtxVariable *variable, Storage *storage)
{
    if (variable->size > MAX_LOCAL_SIZE)
        fail(t, "a function needs more than %d bytes of local memory", MAX_LOCAL_SIZE);
    uint32_t rows = variable_rows(variable);
    storage->first_row = bank_rows(BANK_FRAME, add_frame_rows(t, rows, variable->align), 1);
    if (variable->space != PTX_LOCAL)
        return;
    t->function.local_size += (uint32_t)variable->size;
    if (t->mode == CODE_CHECKED)
        EMIT_WITH(t, OP_FORGET, rows, storage->first_row);
}

static Storage *place_parameters(Translator *t, const PtxVariable *parameters, size_t count)
{
    Storage *storage = scratch_alloc(t, count, sizeof *storage);
    for (size_t i = 0; i < count && !t->function.source->is_entry; i++)
        if (parameters[i].space != PTX_REG)
            place_in_frame(t, &parameters[i], &storage[i]);
    return storage;
}

void place_variables(Translator *t)
{
    IrFunction *function = &t->function;
    const PtxFunction *header = function->source;
    function->results = place_parameters(t, header->results, header->result_count);
    function->parameters = place_parameters(t, header->parameters, header->parameter_count);
    function->variables = scratch_alloc(t, function->body.variables.count, sizeof(Storage));
    for (size_t i = 0; i < function->body.variables.count; i++) {
        const PtxVariable *variable = function->body.variables.items[i];
        if (variable->space == PTX_LOCAL)
            place_in_frame(t, variable, &function->variables[i]);
        else if (variable->space == PTX_PARAM && variable->size <= MAX_LOCAL_SIZE)
            function->variables[i].first_row = low(new_register(t, variable_rows(variable)));
    }
}

static bool is_among(const PtxVariable *variable, const PtxVariable *list, size_t count)
{
    return variable->index < count && variable == &list[variable->index];
}

static bool is_parameter(const Translator *t, const PtxVariable *variable)
{
    return is_among(variable, t->function.source->parameters, t->function.source->parameter_count);
}

Storage *storage_of(Translator *t, const PtxOperand *symbol)
{
    IrFunction *function = &t->function;
    const PtxVariable *variable = symbol->symbol.variable;
    Storage *storage = NULL;
    if (!variable)
        return NULL;
    if (symbol->is_local_symbol)
        storage = &function->variables[variable->index];
    else if (is_parameter(t, variable))
        storage = &function->parameters[variable->index];
    else if (is_among(variable, function->source->results, function->source->result_count))
        storage = &function->results[variable->index];
    return storage && storage->first_row.rows ? storage : NULL;
}

static IrValue frame_address(Translator *t, Descriptor *descriptor, LocalObject object,
                             uint32_t first_row, uint64_t size)
{
    MachineKernel *kernel = t->kernel;
    if (!descriptor->row) {
        descriptor->row = add_frame_rows(t, 2, 1);
        /* If the object cannot be numbered, the only loss is its name in messages. */
        if (kernel->locals.count < UINT32_MAX >> LOCAL_SIZE_BITS &&
            LIST_PUSH(kernel->locals, object))
            descriptor->number = (uint32_t)kernel->locals.count;
    }
    return EMIT_WITH(t, OP_LOCAL_ADDRESS, 4LL * first_row + object.offset,
                     bank_rows(BANK_FRAME, descriptor->row, 2),
                     word(t, descriptor->number << LOCAL_SIZE_BITS | (uint32_t)size));
}

static IrValue storage_address(Translator *t, Storage *storage, const PtxVariable *variable)
{
    return frame_address(t, &storage->descriptor, (LocalObject){ variable, 0, t->function.source },
                         storage->first_row.row, variable->size);
}

IrValue address_of_copy(Translator *t, const PtxVariable *variable, IrValue first_row)
{
    Storage copy = { 0 };
    place_in_frame(t, variable, &copy);
    for (uint32_t row = 0; row < variable_rows(variable); row++)
        move(t, part(copy.first_row, row, 1), part(first_row, row, 1));
    return storage_address(t, &copy, variable);
}

IrValue depot_address(Translator *t, const PtxVariable *depot)
{
    return storage_address(t, &t->function.variables[depot->index], depot);
}

static const PtxVariable *depot_in(const Translator *t, const PtxOperand *operand)
{
    const PtxVariable *variable = operand->symbol.variable;
    if (operand->constant.bits)
        return NULL;
    if (operand->kind == PTX_OPERAND_REGISTER)
        return t->function.registers[operand->index].depot;
    return operand->is_local_symbol && variable && source_is_depot(variable) ? variable : NULL;
}

static int by_offset(const void *a, const void *b)
{
    return COMPARE(((const DepotObject *)a)->offset, ((const DepotObject *)b)->offset);
}

/* Returns the depot if the instruction is `add.u64 d, %SP, offset`, and NULL otherwise. */
static const PtxVariable *depot_offset_in(const Translator *t, const PtxInstruction *instruction,
                                          uint32_t *offset)
{
    if (!bytes_are(instruction->opcode, "add.u64") || instruction->operand_count != 3 ||
        instruction->operands[1].kind != PTX_OPERAND_REGISTER)
        return NULL;
    const PtxVariable *depot = depot_in(t, &instruction->operands[1]);
    const PtxOperand *addend = &instruction->operands[2];
    *offset = (uint32_t)addend->constant.bits;
    return depot && addend->kind == PTX_OPERAND_CONSTANT && addend->constant.bits < depot->size
               ? depot
               : NULL;
}

static void find_depot_objects(Translator *t)
{
    IrFunction *function = &t->function;
    for (size_t i = 0; i < function->body.instructions.count; i++) {
        DepotObject object = { 0 };
        if (depot_offset_in(t, &function->body.instructions.items[i], &object.offset))
            PUSH_OR_FAIL(t, function->depot_objects, object);
    }
    DepotObject *objects = function->depot_objects.items;
    qsort(objects, function->depot_objects.count, sizeof *objects, by_offset);
    size_t distinct = 1;
    for (size_t i = 1; i < function->depot_objects.count; i++)
        if (objects[i].offset != objects[distinct - 1].offset)
            objects[distinct++] = objects[i];
    function->depot_objects.count = distinct;
}

bool translate_depot_copy(Translator *t)
{
    const PtxVariable *depot = depot_in(t, operand(t, 1));
    const PtxOperand *to = operand(t, 0);
    if (!depot || to->kind != PTX_OPERAND_REGISTER || rows_of(to->type) != 2)
        return false;
    Register *named = &t->function.registers[to->index];
    if (named->definitions != 1 || named->value.rows)
        return false;
    named->depot = depot;
    return true;
}

IrValue depot_object_address(Translator *t)
{
    IrFunction *function = &t->function;
    DepotObject wanted = { 0 };
    const PtxVariable *depot = depot_offset_in(t, t->instruction, &wanted.offset);
    if (!depot)
        return (IrValue){ 0 };
    if (!function->depot_objects.count)
        find_depot_objects(t);
    DepotObject *objects = function->depot_objects.items;
    size_t count = function->depot_objects.count;
    DepotObject *object = bsearch(&wanted, objects, count, sizeof wanted, by_offset);
    if (!object)
        return (IrValue){ 0 };
    uint64_t end = object + 1 < objects + count ? object[1].offset : depot->size;
    uint32_t first_row = function->variables[depot->index].first_row.row;
    LocalObject local = { depot, object->offset, t->function.source };
    return frame_address(t, &object->descriptor, local, first_row, end - object->offset);
}

IrValue argument_words(Translator *t, uint32_t offset, unsigned rows)
{
    bool is_new;
    IrValue value = constant_rows(t, CONSTANT_ARGUMENT, offset, rows, &is_new);
    for (unsigned i = 0; is_new && i < rows; i++)
        PUSH_OR_FAIL(t, t->kernel->argument_words, (ArgumentWord){ value.row + i, offset + 4 * i });
    return value;
}

IrValue shared_address(Translator *t, const PtxVariable *variable)
{
    MachineKernel *kernel = t->kernel;
    bool is_dynamic = variable && variable->is_extern, is_new;
    uint64_t key = is_dynamic ? 1 : (uintptr_t)variable;
    IrValue address = constant_rows(t, CONSTANT_SHARED, key, 2, &is_new);
    if (is_new && is_dynamic)
        kernel->shared.items[0].variable = variable;
    else if (is_new)
        PUSH_OR_FAIL(t, kernel->shared, (SharedVariable){ .variable = variable });
    return address;
}

static void size_shared_variables(Translator *t)
{
    MachineKernel *kernel = t->kernel;
    uint64_t end = 0, counted = 0;
    for (size_t i = 1; i < kernel->shared.count; i++) {
        SharedVariable *shared = &kernel->shared.items[i];
        const PtxVariable *variable = shared->variable;
        if (variable)
            counted = round_up(counted, variable->align) + variable->size;
        shared->size = variable ? (uint32_t)variable->size : RESERVED_SHARED_SIZE;
        shared->offset = (uint32_t)end;
        end = round_up(end + shared->size, 32);
        if (!variable)
            kernel->reserved_shared = *shared;
    }
    if (counted > MACHINE_STATIC_SHARED || kernel->shared.count > MAX_SHARED_VARIABLES)
        fail(t, "the kernel uses too much shared memory (%llu bytes, and the limit is %d)",
             (unsigned long long)counted, MACHINE_STATIC_SHARED);
    kernel->info.shared_size = (uint32_t)counted;
    kernel->shared.items[0].offset = (uint32_t)end;
}

/* Gives each shared variable a window of addresses, and puts the variable in its middle. */
void lay_out_shared(Translator *t)
{
    MachineKernel *kernel = t->kernel;
    size_shared_variables(t);
    size_t windows = 1;
    while (windows < kernel->shared.count)
        windows *= 2;
    /* The windows share 31 bits, because compilers compare shared addresses as signed numbers. */
    kernel->shared_window_bits = 31 - (unsigned)__builtin_ctzll(windows);
    for (uint32_t i = 0; i < kernel->shared.count; i++) {
        SharedVariable *shared = &kernel->shared.items[i];
        shared->address = (2 * i + 1) << (kernel->shared_window_bits - 1);
        /* The first is the dynamic shared memory, which has no rows unless the kernel names it. */
        if (i || shared->variable) {
            uint32_t row = shared_address(t, shared->variable).row;
            t->constant_words.items[row] = shared->address;
        }
    }
    while (kernel->shared.count < windows)
        PUSH_OR_FAIL(t, kernel->shared, (SharedVariable){ 0 });
}

IrValue symbol_address(Translator *t, const PtxOperand *symbol)
{
    const MachineCode *code = t->kernel->code;
    const PtxVariable *variable = symbol->symbol.variable;
    if (!variable)
        return literal(t, function_address(symbol->symbol.function->index), 2);
    if (variable->space == PTX_SHARED)
        return shared_address(t, variable);
    Storage *storage = storage_of(t, symbol);
    if (storage && is_variadic(variable))
        return part(storage->first_row, 0, 2);
    if (storage && storage->first_row.bank == BANK_FRAME)
        return storage_address(t, storage, variable);

    uint64_t address = 0;
    if (is_parameter(t, variable))
        address = t->kernel->arguments_address + variable->offset;
    else if (!storage && !symbol->is_local_symbol && variable->index < t->module->variables.count)
        address = code->globals[variable->index].address;
    if (!address)
        fail(t, "the address of the variable %s cannot be taken", variable->name);
    return literal(t, address, 2);
}
