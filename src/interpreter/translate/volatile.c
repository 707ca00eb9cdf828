/* Works out what becomes of the value of each volatile load, for check/volatile.c. A load is left
 * as VOLATILE_POLLED unless its value plainly does nothing but end up in shared or global memory.
 */
#include "interpreter/translate/translator.h"

/* What a register's value may do. */
enum { IS_COPIED = 1, IS_COMPUTED_WITH = 2, MAY_STEER = 4 };

typedef struct {
    uint8_t *uses; /* by register */
    bool has_changed;
} UseSearch;

static void add_uses(UseSearch *search, const PtxOperand *operand, unsigned uses)
{
    for (size_t i = 0; i < operand->count; i++)
        add_uses(search, &operand->items[i],
                 operand->kind == PTX_OPERAND_ADDRESS ? MAY_STEER : uses);
    if (operand->kind != PTX_OPERAND_REGISTER)
        return;
    search->has_changed |= (uses & ~search->uses[operand->index]) != 0;
    search->uses[operand->index] |= (uint8_t)uses;
}

static unsigned uses_of_result(const UseSearch *search, const PtxInstruction *instruction)
{
    unsigned uses = 0;
    for (size_t i = 0; i < item_count(instruction->operands); i++)
        if (item(instruction->operands, i)->kind == PTX_OPERAND_REGISTER)
            uses |= search->uses[item(instruction->operands, i)->index];
    return uses;
}

static Bytes mnemonic_of(const PtxInstruction *instruction)
{
    const char *dot = bytes_find(instruction->opcode, ".");
    return dot ? bytes_between(instruction->opcode.data, dot) : instruction->opcode;
}

/* The caller or the callee may do anything with a parameter, and a local variable is not followed.
 */
static unsigned uses_of_stored_value(const PtxInstruction *store, bool is_before_atomic_add)
{
    if (bytes_start_with(store->opcode, "st.param"))
        return is_before_atomic_add ? IS_COMPUTED_WITH : MAY_STEER;
    const char *address = strchr(bytes_end(store->opcode), '[');
    bool is_local = bytes_find(store->opcode, ".local") || !address || starts_with(address, "[%SP");
    return is_local ? MAY_STEER : IS_COPIED;
}

static unsigned uses_of_sources(const UseSearch *search, const PtxInstruction *instruction,
                                bool is_before_atomic_add)
{
    Bytes mnemonic = mnemonic_of(instruction);
    if (bytes_are(mnemonic, "st"))
        return uses_of_stored_value(instruction, is_before_atomic_add);
    unsigned uses = uses_of_result(search, instruction);
    if (find_choice("mov cvt and or xor not shl shr", mnemonic) >= 0)
        return uses;
    if (find_choice("add sub mul mad fma div neg", mnemonic) >= 0)
        return uses & IS_COPIED ? (uses & MAY_STEER) | IS_COMPUTED_WITH : uses;
    return MAY_STEER;
}

static void follow_uses(UseSearch *search, const PtxBody *body)
{
    bool is_before_atomic_add = false;
    for (size_t i = body->instructions.count; i-- > 0;) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        if (bytes_start_with(instruction->opcode, "call")) {
            const PtxFunction *callee =
                instruction->operand_count > 1 ? instruction->operands[1].symbol.function : NULL;
            is_before_atomic_add = callee && strstr(callee->name, "9atomicAdd");
        } else if (!bytes_start_with(instruction->opcode, "st.param")) {
            is_before_atomic_add = false;
        }
        if (!instruction->operand_count)
            continue;
        if (instruction->operands->kind == PTX_OPERAND_ADDRESS)
            add_uses(search, instruction->operands, MAY_STEER);
        unsigned uses = uses_of_sources(search, instruction, is_before_atomic_add);
        for (size_t j = 1; j < instruction->operand_count; j++)
            add_uses(search, &instruction->operands[j], uses);
    }
}

void classify_volatile_loads(Translator *t)
{
    const PtxBody *body = &t->function.body;
    UseSearch search = { 0 };
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *load = &body->instructions.items[i];
        const PtxFile *file =
            load->location && bytes_start_with(load->opcode, "ld.volatile")
                ? ptx_file_numbered(t->module, body->locations.items[load->location].file)
                : NULL;
        if (!file || t->kernel->code->is_toolkit_file[file - t->module->files.items] ||
            !load->operand_count)
            continue;
        if (!search.uses)
            search = (UseSearch){ scratch_alloc(t, body->register_count + 1, 1), true };
        while (search.has_changed) {
            search.has_changed = false;
            follow_uses(&search, body);
        }
        unsigned uses = uses_of_result(&search, load);
        if (!uses || uses & MAY_STEER)
            continue;
        t->function.sites[i].volatile_use = uses & IS_COPIED ? VOLATILE_COPIED : VOLATILE_COMPUTED;
        t->kernel->has_volatile_data = true;
    }
}
