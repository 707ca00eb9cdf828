/* The translator, which turns PTX functions into the operations of operations.h.
 *
 * A rule for each mnemonic emits a few IrSteps over virtual registers. The files of
 * passes/ then order the steps, optimise them and give the registers rows. To add an instruction,
 * add a rule to its family's table, and an operation to operations.h if the existing ones cannot
 * express it.
 *
 * No function here returns a failure. The fail functions set the Translator's Error and jump back
 * to kernel_build, so whatever is allocated must be kept in the Translator or in the kernel. */
#pragma once

#include "interpreter/run/lockstep.h"

#include <setjmp.h>

enum { BANK_VIRTUAL = BANK_COUNT, MAX_VALUE_ROWS = 8, MAX_MODIFIERS = 16, MAX_TYPES = 4 };

/* A step's operand: consecutive rows of a bank or of a virtual register. All zeros is absent. */
typedef struct {
    uint32_t id; /* of a virtual register */
    uint32_t row;
    uint8_t rows;
    uint8_t bank;
    bool is_literal; /* a constant that literal_bits can read */
} IrValue;

typedef struct {
    Opcode code;
    IrValue operands[OPERAND_COUNT];
    int64_t immediate; /* for a branch or a label, the label's number */
    MemoryAccess access;
    uint32_t site;
    uint8_t taintable; /* as in Op */
    /* The index of the last step that may read the result, or UINT32_MAX if that is not known. */
    uint32_t needed_until;
} IrStep;

/* What is known about one of the PTX function's registers. */
typedef struct {
    IrValue value;            /* absent until an instruction names the register */
    const PtxVariable *depot; /* for %SP and %SPL, the variable whose address they hold */
    uint8_t definitions;      /* how many instructions write it; 2 means two or more */
} Register;

/* The frame row of a local object's descriptor (see address.h), and the object's number. Both are 0
 * until the object's address is taken. */
typedef struct {
    uint32_t row, number;
} Descriptor;

/* A variable or parameter that is kept in rows. */
typedef struct {
    IrValue first_row; /* absent if the variable is not kept in rows */
    Descriptor descriptor;
} Storage;

/* A local variable within the depot, the array into which NVRTC packs a function's locals. */
typedef struct {
    uint32_t offset;
    Descriptor descriptor;
} DepotObject;

typedef struct {
    const PtxFunction *source;
    PtxBody body;
    Site *sites; /* one for each instruction */

    LIST(IrStep) steps;
    LIST(uint32_t) virtual_rows; /* the size of each virtual register */
    uint32_t label_count; /* the first labels have the numbers of the instructions that they mark */
    uint32_t frame_rows, local_size;

    Register *registers;
    Storage *variables, *parameters, *results;
    LIST(DepotObject) depot_objects; /* by offset */
    IrValue carry;                   /* the carry flag, 0 or 1 */
    IrValue stack_top;               /* how many rows alloca has added to the frame */

    struct { /* what mistakes.c knows of the call that is being made */
        IrValue argument_excuse, result_excuse;
        bool may_pass_pointer;
    } call;
} IrFunction;

typedef struct {
    MachineKernel *kernel;
    const PtxModule *module;
    CodeMode mode;
    Error *err;
    jmp_buf on_failure;
    Arena arena;

    LIST(uint32_t) constant_words;
    LIST(FlatOp) flat_ops;
    struct ConstantEntry *constant_table;
    LIST(const PtxFunction *) reached; /* the functions to translate */
    bool *is_reached;                  /* by the module's index */
    bool calls_indirectly;

    IrFunction function;
    const PtxInstruction *instruction;
    uint32_t site;
    uint32_t first_temporary; /* virtual registers from this one on end with the instruction */
    Bytes mnemonic;           /* the opcode's first word */
    Bytes modifiers[MAX_MODIFIERS]; /* those that the rule has not taken yet */
    size_t modifier_count;
    PtxType types[MAX_TYPES];
} Translator;

/* value.c: failures, values and steps. A failure's message names the instruction and its line. */

_Noreturn void fail(Translator *t, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void fail_unsupported(Translator *t);
void unsupported_if(Translator *t, bool condition);
_Noreturn void fail_no_memory(Translator *t);
#define PUSH_OR_FAIL(t, list, ...) (LIST_PUSH(list, __VA_ARGS__) ? (void)0 : fail_no_memory(t))
/* Returns zeroed memory that is freed with the translator. */
void *scratch_alloc(Translator *t, size_t count, size_t size);

IrValue bank_rows(Bank bank, uint32_t row, unsigned rows);
IrValue new_register(Translator *t, uint32_t rows);
/* These return some of a value's rows: a range, the first, or the second. */
IrValue part(IrValue value, uint32_t row, unsigned rows);
IrValue low(IrValue value);
IrValue high(IrValue value);
unsigned access_rows(MemoryAccess access);

/* These return constants. A word is one row. */
IrValue word(Translator *t, uint32_t bits);
IrValue literal(Translator *t, uint64_t bits, unsigned rows);
IrValue float_literal(Translator *t, double number, unsigned rows);
uint64_t literal_bits(const Translator *t, IrValue value);
/* Returns constant rows for the caller to fill in. The same kind, key and size give the same rows
 * again, and `is_new` is true only the first time. */
typedef enum { CONSTANT_LITERAL, CONSTANT_ARGUMENT, CONSTANT_SHARED } ConstantKind;
IrValue constant_rows(Translator *t, ConstantKind kind, uint64_t key, unsigned rows, bool *is_new);
void free_constant_table(Translator *t);

/* Appends the step and returns its result, which is a new register unless the step names one. EMIT
 * takes the operands a, b and c, and EMIT_WITH takes an immediate before them. */
IrValue emit(Translator *t, IrStep step);
#define EMIT_WITH(t, opcode, n, ...) \
    emit(t,                          \
         (IrStep){ .code = (opcode), .immediate = (n), .operands = { [SOURCE_A] = __VA_ARGS__ } })
#define EMIT(t, opcode, ...) EMIT_WITH(t, opcode, 0, __VA_ARGS__)
void emit_bare(Translator *t, Opcode code, int64_t immediate);
uint32_t new_label(Translator *t);

/* The step that computed a temporary may be changed to write `to`, so do not use `from` again. */
void move(Translator *t, IrValue to, IrValue from);
/* These four work on values of one row or of two. */
IrValue choose_value(Translator *t, IrValue if_true, IrValue if_false, IrValue predicate);
IrValue invert(Translator *t, IrValue value);
IrValue integer_add(Translator *t, IrValue a, IrValue b);
IrValue integer_subtract(Translator *t, IrValue a, IrValue b);
/* Returns a bit field of a word, extended to a whole word. */
IrValue extract(Translator *t, IrValue word, unsigned first_bit, unsigned width, bool is_signed);
/* Extends a value of one row to two. */
IrValue widen(Translator *t, IrValue value, bool is_signed);

/* instruction.c: the current instruction's modifiers, types and operands */

/* Splits the instruction's opcode into the translator's mnemonic, types and modifiers. */
void split_opcode(Translator *t);
/* These remove a modifier from the instruction; any that a rule leaves make it unsupported.
 * `choices` are separated by spaces, and the index of the one found is returned. If there is none,
 * take_choice and find_choice return -1, and require_choice fails. */
bool take(Translator *t, const char *modifier);
int take_choice(Translator *t, const char *choices);
int require_choice(Translator *t, const char *choices);
PtxSpace take_space(Translator *t);
int find_choice(const char *choices, Bytes word);

unsigned rows_of(PtxType type);
unsigned bits_of(PtxType type);
bool is_signed(PtxType type);
bool is_integer(PtxType type);
bool is_number(PtxType type);
bool is_half(PtxType type);
/* For f16x2 and bf16x2, returns the type of one part. Returns any other type unchanged. */
PtxType part_type(PtxType type);
unsigned part_count(PtxType type);

const PtxOperand *operand(Translator *t, size_t index);
/* The items of a list or a pair. Any other operand is treated as a list of one. */
const PtxOperand *item(const PtxOperand *operand, size_t index);
size_t item_count(const PtxOperand *operand);

/* operand.c: reading and writing operands */

/* For a type narrower than a word, the result's upper bits are undefined. */
IrValue read_operand(Translator *t, const PtxOperand *operand, PtxType type);
/* Reads the operand at this index, and extends a narrow type to a word. */
IrValue source(Translator *t, size_t index, PtxType type);
/* These extend the value if the register is wider than the type. `result` writes operand 0. */
void write_operand(Translator *t, const PtxOperand *operand, IrValue value, PtxType type);
void result(Translator *t, IrValue value, PtxType type);
/* Returns the rows of the PTX register with this number, which it gets at its first use. */
IrValue register_value(Translator *t, uint32_t index, PtxType type);

/* These convert between a list of operands of this type and their bits side by side in rows. */
IrValue pack(Translator *t, const PtxOperand *list, PtxType type);
void unpack(Translator *t, const PtxOperand *list, IrValue packed, PtxType type);

/* special.c: fails if the name is not a special register */
IrValue special_register(Translator *t, Bytes name);

/* variable.c: the storage and addresses of variables */

void place_variables(Translator *t);
/* Returns NULL unless the variable is kept in rows. */
Storage *storage_of(Translator *t, const PtxOperand *symbol);
IrValue symbol_address(Translator *t, const PtxOperand *symbol);
IrValue depot_address(Translator *t, const PtxVariable *depot);
/* If the instruction copies the depot's address to %SP or %SPL, notes that and returns true. */
bool translate_depot_copy(Translator *t);
/* If the instruction adds a constant to %SP, returns that variable's address; else no rows. */
IrValue depot_object_address(Translator *t);
/* Returns constant rows that each launch fills with its arguments, from this byte offset on. */
IrValue argument_words(Translator *t, uint32_t offset, unsigned rows);
/* A NULL variable means the shared memory that is reserved for the toolkit. */
IrValue shared_address(Translator *t, const PtxVariable *variable);
void lay_out_shared(Translator *t);
uint32_t variable_rows(const PtxVariable *variable);
/* Makes every frame of the kernel start at a multiple of this many bytes. */
void align_frames(Translator *t, uint64_t bytes);
/* A variadic parameter has no size. It holds the address of a copy in the caller's frame. */
bool is_variadic(const PtxVariable *variable);
IrValue address_of_copy(Translator *t, const PtxVariable *variable, IrValue first_row);

/* call.c */
void translate_prologue(Translator *t);
void translate_return(Translator *t);
/* Makes the body of a function that CUDA's runtime defines, such as vprintf. */
void translate_builtin(Translator *t);
/* Queues the function for translation, unless it has been queued before. */
void reach(Translator *t, const PtxFunction *function);

/* integer.c */

/* An operation's opcodes for u32, s32, u64 and s64, of which integer_opcode picks one. */
typedef Opcode IntegerOpcodes[4];
Opcode integer_opcode(const IntegerOpcodes codes, PtxType type);
/* Clamps a signed 64-bit value to the range of an integer with this many bits. */
IrValue saturate(Translator *t, IrValue wide, unsigned bits, bool to_signed);

/* float.c: halves are computed as floats */

/* Reads one part of an operand as a float or a double. `flush` turns subnormals into zero. */
IrValue float_source(Translator *t, size_t index, PtxType type, unsigned part, bool flush);
IrValue magnitude(Translator *t, IrValue value);
IrValue flush_subnormal(Translator *t, IrValue value, PtxType type);
IrValue narrow_float(Translator *t, IrValue value, PtxType type, Rounding rounding);
IrValue join_halves(Translator *t, IrValue low, IrValue high);
/* Applies .sat and .relu. */
IrValue clamp_float(Translator *t, IrValue value, bool sat, bool relu);
IrValue emit_rounded(Translator *t, Rounding rounding, IrStep step);

/* compare.c: `relation` is spelt as in setp, such as "lt" */
IrValue compare_integers(Translator *t, const char *relation, IrValue a, IrValue b, bool is_signed);

/* memory.c */

/* Returns one row for a shared-memory address, and two for any other. */
IrValue address_operand(Translator *t, size_t index, PtxSpace space);
/* Returns one row. A generic address faults in the first `lanes` lanes unless it is shared. */
IrValue shared_address_operand(Translator *t, size_t index, PtxSpace space, unsigned lanes);
IrStep load_step(IrValue address, int64_t offset, MemoryAccess access);
void emit_store(Translator *t, IrValue address, int64_t offset, MemoryAccess access, IrValue data);
/* Emits the load so that it fills `value` from `first_bit` on. The bits below that are kept. */
void load_into(Translator *t, IrValue value, unsigned first_bit, IrStep load);
/* Emits a run-time check, which faults in any lane where the word is not zero. */
void fault_if(Translator *t, IrValue word, Misuse misuse);
void fault_if_misaligned(Translator *t, IrValue address, unsigned alignment, Misuse misuse);

/* mistakes.c: call these before and after an instruction of checked code. The first returns an
 * excuse for the second: a predicate that is true where the result may be a NaN or an infinity, or
 * an absent value if it is not to be tested. */
IrValue test_sources(Translator *t);
void test_result(Translator *t, IrValue excuse);

/* How to translate one mnemonic. Each family has a table of rules, ended by a NULL mnemonic. */
typedef struct {
    const char *mnemonic;
    void (*translate)(Translator *t, int variant);
    int variant; /* tells apart the mnemonics that share a function */
} InstructionRule;

extern const InstructionRule integer_rules[], bit_rules[], float_rules[], compare_rules[],
    convert_rules[], video_rules[], memory_rules[], control_rules[], call_rules[], sync_rules[],
    matrix_rules[], async_rules[], texture_rules[];

/* sites.c and volatile.c: these fill in IrFunction.sites, in this order */
void find_sites(Translator *t);
void classify_volatile_loads(Translator *t);

/* function.c: fills in t->function with the function's steps */
void translate_function(Translator *t, const PtxFunction *source);
