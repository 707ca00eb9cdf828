/* Translates one function's instructions, each by the rule for its mnemonic. */
#include "interpreter/translate/translator.h"

static const InstructionRule *find_rule(Translator *t)
{
    /* `add`, `min` and their like have one rule for integers and another for floats. */
    bool is_float = ptx_type_kind(t->types[0]) == PTX_FLOAT;
    const InstructionRule *const families[] = {
        is_float ? float_rules : integer_rules,
        memory_rules,
        bit_rules,
        compare_rules,
        convert_rules,
        control_rules,
        call_rules,
        sync_rules,
        video_rules,
        matrix_rules,
        async_rules,
        texture_rules,
    };
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const InstructionRule *rule = families[i]; rule->mnemonic; rule++)
            if (t->mnemonic.size && *rule->mnemonic == *t->mnemonic.data &&
                bytes_are(t->mnemonic, rule->mnemonic))
                return rule;
    fail_unsupported(t);
}

/* A guard becomes a branch around the instruction, so no operation has to know about guards. */
static void translate_instruction(Translator *t)
{
    const PtxInstruction *instruction = t->instruction;
    Site site = t->function.sites[instruction - t->function.body.instructions.items];
    site.ptx = instruction->opcode.data;
    PUSH_OR_FAIL(t, t->kernel->sites, site);
    t->site = (uint32_t)t->kernel->sites.count - 1;
    t->first_temporary = (uint32_t)t->function.virtual_rows.count;
    if (bytes_are(instruction->opcode, ".branchtargets"))
        return;
    split_opcode(t);
    const InstructionRule *rule = find_rule(t);
    bool is_skipped = instruction->guard && !bytes_are(t->mnemonic, "bra");
    uint32_t after = is_skipped ? new_label(t) : 0;
    if (is_skipped)
        EMIT_WITH(t, OP_BRANCH_UNLESS, after, read_operand(t, instruction->guard, PTX_PRED));
    IrValue excuse = t->mode == CODE_CHECKED ? test_sources(t) : (IrValue){ 0 };
    rule->translate(t, rule->variant);
    test_result(t, excuse);
    unsupported_if(t, t->modifier_count);
    if (is_skipped)
        emit_bare(t, OP_LABEL, after);
}

/* Treats every register in a first operand as written, which at worst loses an optimisation. */
static void count_definitions(Translator *t)
{
    const PtxBody *body = &t->function.body;
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        for (size_t j = 0; instruction->operand_count && j < item_count(instruction->operands);
             j++) {
            const PtxOperand *written = item(instruction->operands, j);
            if (written->kind != PTX_OPERAND_REGISTER)
                continue;
            Register *named = &t->function.registers[written->index];
            named->definitions += named->definitions < 2;
        }
    }
}

static void translate_instructions(Translator *t)
{
    const PtxBody *body = &t->function.body;
    size_t count = body->instructions.count;
    bool *is_target = scratch_alloc(t, count + 1, sizeof *is_target);
    for (size_t i = 0; i < body->targets.count; i++)
        if (body->targets.items[i] != PTX_NO_TARGET)
            is_target[body->targets.items[i]] = true;
    for (size_t i = 0; i <= count; i++) {
        if (is_target[i])
            emit_bare(t, OP_LABEL, (int64_t)i);
        t->instruction = i < count ? &body->instructions.items[i] : NULL;
        if (t->instruction)
            translate_instruction(t);
    }
}

static void read_body(Translator *t)
{
    MachineKernel *kernel = t->kernel;
    IrFunction *function = &t->function;
    if (!LIST_RESERVE(kernel->bodies, kernel->bodies.count + 1))
        fail_no_memory(t);
    if (!ptx_body_read(&function->body, t->module, function->source, t->err))
        longjmp(t->on_failure, 1);
    kernel->bodies.items[kernel->bodies.count++] = function->body;
    find_sites(t);
    if (t->mode == CODE_CHECKED)
        classify_volatile_loads(t);
    function->label_count = (uint32_t)function->body.instructions.count + 1;
    /* A short declaration can name millions of registers, so these are freed after each function,
     * and are not scratch memory. */
    function->registers = calloc(function->body.register_count + 1, sizeof(Register));
    if (!function->registers)
        fail_no_memory(t);
}

void translate_function(Translator *t, const PtxFunction *source)
{
    t->function = (IrFunction){ .source = source, .frame_rows = FRAME_HEADER_ROWS };
    if (!source->body.size) {
        translate_builtin(t);
        return;
    }
    read_body(t);
    count_definitions(t);
    place_variables(t);
    translate_prologue(t);
    translate_instructions(t);
    translate_return(t);
}
