/* Adds tests for arithmetic mistakes to checked code: an integer division by zero, and with
 * `trap_nan`, a NaN or an infinity that is made from finite numbers.
 *
 * The math library makes and discards infinities on the way to finite results. So its insides are
 * not tested, and a call of it is tested as if it were one instruction. */
#include "interpreter/machine.h"
#include "interpreter/translate/translator.h"

/* Returns a predicate: whether a value, or either of a pair, is a NaN or an infinity. */
static IrValue is_not_finite(Translator *t, IrValue value, PtxType type)
{
    static const uint32_t exponents[] = {
        [PTX_F16] = 0x7c00, [PTX_BF16] = 0x7f80, [PTX_F32] = 0x7f800000, [PTX_F64] = 0x7ff00000
    };
    IrValue found = word(t, 0), top = type == PTX_F64 ? high(value) : value;
    for (unsigned i = 0; i < part_count(type); i++) {
        IrValue exponent = word(t, exponents[part_type(type)] << 16 * i);
        found = EMIT(t, OP_OR, found, EMIT(t, OP_EQUAL, EMIT(t, OP_AND, top, exponent), exponent));
    }
    return found;
}

static bool is_tested_type(PtxType type)
{
    return type == PTX_F32 || type == PTX_F64 || is_half(type);
}

/* Makes `*excuse` true where the operand is not finite. An absent excuse is false. */
static void add_excuse(Translator *t, IrValue *excuse, size_t index, PtxType type)
{
    IrValue found = is_not_finite(t, read_operand(t, operand(t, index), type), type);
    *excuse = excuse->rows ? EMIT(t, OP_OR, *excuse, found) : found;
}

static bool is_users_line(const Translator *t)
{
    return t->kernel->sites.items[t->site].path || !t->module->files.count;
}

/* Whether the function is the toolkit's, and its result comes from its arguments alone. */
static bool is_library_maths(const Translator *t, const PtxFunction *callee)
{
    if (!callee || strstr(callee->name, "shfl") || strstr(callee->name, "Shuffle"))
        return false;
    PtxLexer lexer = ptx_lexer(callee->body);
    while (lexer.token.kind != PTX_TOKEN_END && !ptx_accept(&lexer, ".loc"))
        ptx_advance(&lexer);
    const PtxFile *file =
        lexer.token.kind == PTX_TOKEN_END ? NULL : ptx_file_numbered(t->module, lexer.token.value);
    return !file || t->kernel->code->is_toolkit_file[file - t->module->files.items];
}

/* Whether the instruction moves one value to or from a parameter of a call. */
static bool accesses_call_parameter(Translator *t, const char *opcode, size_t address_index)
{
    return bytes_start_with(t->instruction->opcode, opcode) &&
           item_count(operand(t, 1 - address_index)) == 1 &&
           operand(t, address_index)->kind == PTX_OPERAND_ADDRESS &&
           operand(t, address_index)->count == 1 &&
           operand(t, address_index)->items->is_local_symbol;
}

/* Follows a call's arguments. Returns the excuse for the load of its result, if that is tested. */
static IrValue follow_call(Translator *t)
{
    __auto_type call = &t->function.call;
    PtxType type = t->types[0];
    if (accesses_call_parameter(t, "st.param", 0)) {
        if (is_tested_type(type))
            add_excuse(t, &call->argument_excuse, 1, type);
        else
            call->may_pass_pointer |= rows_of(type) > 1;
    } else if (bytes_are(t->mnemonic, "call")) {
        bool is_tested = call->argument_excuse.rows && !call->may_pass_pointer &&
                         is_library_maths(t, operand(t, 1)->symbol.function);
        call->result_excuse = is_tested ? call->argument_excuse : (IrValue){ 0 };
        call->argument_excuse = (IrValue){ 0 };
        call->may_pass_pointer = false;
    } else if (accesses_call_parameter(t, "ld.param", 1) && is_tested_type(type)) {
        return call->result_excuse;
    }
    return (IrValue){ 0 };
}

static IrValue excuse_from_sources(Translator *t)
{
    PtxType type = t->types[bytes_are(t->mnemonic, "cvt")];
    IrValue excuse = word(t, 0);
    for (size_t i = 1; i < t->instruction->operand_count && is_tested_type(type); i++)
        add_excuse(t, &excuse, i, type);
    return excuse;
}

IrValue test_sources(Translator *t)
{
    PtxType type = t->types[0];
    if (is_integer(type) && find_choice("div rem", t->mnemonic) >= 0) {
        IrValue divisor = source(t, 2, type), zero = literal(t, 0, divisor.rows);
        fault_if(t, EMIT(t, divisor.rows == 2 ? OP_EQUAL64 : OP_EQUAL, divisor, zero),
                 MISUSE_DIVISION);
    }
    if (!t->kernel->code->machine->options.trap_nan || !(is_users_line(t) || is_half(type)))
        return (IrValue){ 0 };
    bool computes =
        find_choice("add sub mul div fma mad sqrt rsqrt rcp ex2 lg2 cvt", t->mnemonic) >= 0;
    return computes && is_tested_type(type) ? excuse_from_sources(t) : follow_call(t);
}

void test_result(Translator *t, IrValue excuse)
{
    if (!excuse.rows || operand(t, 0)->kind != PTX_OPERAND_REGISTER)
        return;
    PtxType type = t->types[0];
    IrValue found = is_not_finite(t, read_operand(t, operand(t, 0), type), type);
    fault_if(t, EMIT(t, OP_AND, found, invert(t, excuse)), MISUSE_NOT_FINITE);
}
