/* Turns PTX functions into operations.
 *
 * Each instruction becomes a few Steps over virtual registers. layout.c then orders the steps, and
 * allocate.c gives the registers rows. The first failure is kept and later ones are ignored, so
 * the code that spells an instruction reads straight through, with no checks. */
#ifndef GPULUA_INTERPRETER_TRANSLATE_TRANSLATOR_H
#define GPULUA_INTERPRETER_TRANSLATE_TRANSLATOR_H

#include "interpreter/kernel.h"

enum { BANK_VIRTUAL = BANK_COUNT, MAX_VALUE_ROWS = 8, MAX_MODIFIERS = 16, MAX_TYPES = 4 };

/* Consecutive rows. All zeros is no value. */
typedef struct {
    uint32_t id; /* of a virtual register */
    uint32_t row;
    uint8_t rows;
    uint8_t bank;
    bool is_literal; /* its words are known now */
} Value;

typedef struct {
    Opcode code;
    Value operands[OPERAND_COUNT];
    int64_t immediate; /* for a branch or a label, the label's number */
    Access access;
    uint32_t site;
} Step;

/* What is known about one of the body's registers. */
typedef struct {
    Value value;              /* no rows until it is first named */
    const PtxVariable *depot; /* set for %SP and %SPL, which stand for this variable's address */
    uint8_t definitions;      /* counted up to 2 */
} Register;

/* Of a local object; see address.h. All zeros until the object's address is taken. */
typedef struct {
    uint32_t row, number;
} Descriptor;

/* A variable or parameter that is kept in rows. */
typedef struct {
    Value first_row; /* no rows until it is placed */
    Descriptor descriptor;
} Storage;

/* One of the local variables that the compiler has packed into a function's depot. */
typedef struct {
    uint32_t offset;
    Descriptor descriptor;
} DepotObject;

typedef struct {
    const PtxFunction *source;
    PtxBody body;
    Site *sites; /* for each of the body's locations */

    LIST(Step) steps;
    LIST(uint32_t) virtual_rows; /* the size of each virtual register */
    uint32_t label_count;        /* label i, up to the body's length, is at instruction i */
    uint32_t frame_rows, local_size;

    Register *registers;
    Storage *variables, *parameters, *results;
    LIST(DepotObject) depot_objects; /* by offset */
    Value carry;                     /* 0 or 1 */
    Value stack_top;                 /* rows that alloca has added to the frame */
} Function;

typedef struct {
    MachineKernel *kernel;
    const PtxModule *module;
    bool check;
    Error *err;
    bool failed;
    Arena arena;

    LIST(uint32_t) constant_words;
    struct ConstantEntry *constant_table;
    LIST(uint32_t) shared_rows;        /* for each shared variable, the constant with its address */
    LIST(const PtxFunction *) reached; /* the functions to translate */
    bool *is_reached;                  /* by the module's index */
    bool calls_indirectly;

    Function function;
    const PtxInstruction *instruction;
    uint32_t site;
    uint32_t first_temporary;         /* virtual registers from here on are this instruction's */
    PtxText mnemonic;                 /* the opcode's first word */
    PtxText modifiers[MAX_MODIFIERS]; /* those that have not been taken */
    size_t modifier_count;
    PtxType types[MAX_TYPES];
} Translator;

/* value.c: failures, values and steps */

void fail(Translator *t, const char *format, ...) PRINTF_LIKE(2);
void fail_unsupported(Translator *t);
void fail_no_memory(Translator *t);
/* Zeroed, and freed with the translator; NULL after a failure. */
void *scratch_alloc(Translator *t, size_t count, size_t size);

Value bank_rows(Bank bank, uint32_t row, unsigned rows);
Value new_register(Translator *t, uint32_t rows);
Value part(Value value, uint32_t row, unsigned rows);
Value low(Value value);
Value high(Value value);

Value word(Translator *t, uint32_t bits);
Value literal(Translator *t, uint64_t bits, unsigned rows);
Value float_literal(Translator *t, double number, unsigned rows);
uint64_t literal_bits(const Translator *t, Value value);
/* Constant rows that are filled later. Equal keys give the same rows; `is_new` says which came
 * first. */
typedef enum { CONSTANT_LITERAL, CONSTANT_ARGUMENT, CONSTANT_SHARED } ConstantKind;
Value constant_rows(Translator *t, ConstantKind kind, uint64_t key, unsigned rows, bool *is_new);
void free_constant_table(Translator *t);

/* Gives the step a new register for its result, unless it has one, and returns the result. */
Value emit(Translator *t, Step step);
#define EMIT_WITH(t, opcode, n, ...) \
    emit(t, (Step){ .code = (opcode), .immediate = (n), .operands = { [SOURCE_A] = __VA_ARGS__ } })
#define EMIT(t, opcode, ...) EMIT_WITH(t, opcode, 0, __VA_ARGS__)
void emit_bare(Translator *t, Opcode code, int64_t immediate);
uint32_t new_label(Translator *t);

/* A temporary that is moved must not be used again. */
void move(Translator *t, Value to, Value from);
/* These work on one row or two, as their operands have. */
Value choose_value(Translator *t, Value if_true, Value if_false, Value predicate);
Value invert(Translator *t, Value value);
Value extract(Translator *t, Value word, unsigned first_bit, unsigned width, bool is_signed);
Value widen(Translator *t, Value value, bool is_signed);

/* operand.c: an instruction's modifiers and operands */

void split_opcode(Translator *t);
/* Each takes the modifier if it is there. The choices are separated by spaces, and -1 is none. */
bool take(Translator *t, const char *modifier);
int take_choice(Translator *t, const char *choices);
int require_choice(Translator *t, const char *choices);
PtxSpace take_space(Translator *t);
int find_choice(const char *choices, PtxText word);

unsigned rows_of(PtxType type);
unsigned bits_of(PtxType type);
bool is_signed(PtxType type);
bool is_integer(PtxType type);

const PtxOperand *operand(Translator *t, size_t index);
/* The items of a list or a pair; anything else is its own only item. */
const PtxOperand *item(const PtxOperand *operand, size_t index);
size_t item_count(const PtxOperand *operand);

/* Of a narrow type, only the type's own bits mean anything. */
Value read_operand(Translator *t, const PtxOperand *operand, PtxType type);
/* Narrow types are extended to a word. */
Value source(Translator *t, size_t index, PtxType type);
/* A narrow value is extended if the register is wider than the type. */
void write_operand(Translator *t, const PtxOperand *operand, Value value, PtxType type);
void result(Translator *t, Value value, PtxType type);
Value register_value(Translator *t, uint32_t index, PtxType type);

/* A list's items, each of this type, side by side in rows. */
Value pack(Translator *t, const PtxOperand *list, PtxType type);
void unpack(Translator *t, const PtxOperand *list, Value packed, PtxType type);

/* special.c */
Value special_register(Translator *t, PtxText name);

/* variable.c: where variables lie */

void place_variables(Translator *t);
/* NULL unless the variable is kept in rows. */
Storage *storage_of(Translator *t, const PtxOperand *symbol);
Value symbol_address(Translator *t, const PtxOperand *symbol);
Value depot_address(Translator *t, const PtxVariable *depot);
/* These are true if the instruction works on %SP or %SPL, and has been translated. */
bool translate_depot_copy(Translator *t);
bool translate_depot_offset(Translator *t);
Value argument_words(Translator *t, uint32_t offset, unsigned rows);
Value shared_address(Translator *t, const PtxVariable *variable);
void lay_out_shared(Translator *t);
uint32_t variable_rows(const PtxVariable *variable);
/* Has every frame of the kernel start at a multiple of this. */
void align_frames(Translator *t, uint64_t bytes);
/* A parameter of no stated size holds the address of a copy that the caller makes in its frame. */
bool is_variadic(const PtxVariable *variable);
Value address_of_copy(Translator *t, const PtxVariable *variable, Value first_row);

/* call.c */
void translate_prologue(Translator *t);
void translate_return(Translator *t);
void translate_builtin(Translator *t);
void reach(Translator *t, const PtxFunction *function);

/* integer.c: the operation for a type, chosen from those for u32, s32, u64 and s64 */

typedef Opcode IntegerOpcodes[4];
Opcode integer_opcode(const IntegerOpcodes codes, PtxType type);
Value integer_add(Translator *t, Value a, Value b);
Value integer_subtract(Translator *t, Value a, Value b);
/* Clamps a signed 64-bit value to what the bits can hold. */
Value saturate(Translator *t, Value wide, unsigned bits, bool to_signed);

/* float.c: halves are computed as floats */

bool is_half(PtxType type);
/* The type of each of the two parts of a packed type; any other type is its own. */
PtxType part_type(PtxType type);
unsigned part_count(PtxType type);
Value float_source(Translator *t, size_t index, PtxType type, unsigned part, bool flush);
Value flush_subnormal(Translator *t, Value value, PtxType type);
Value narrow_float(Translator *t, Value value, PtxType type, Rounding rounding);
Value join_halves(Translator *t, Value low, Value high);
/* Applies .sat and .relu. */
Value clamp_float(Translator *t, Value value, bool sat, bool relu);
Value emit_rounded(Translator *t, Rounding rounding, Step step);

/* compare.c */
Value compare_integers(Translator *t, const char *relation, Value a, Value b, bool is_signed);

/* memory.c */

unsigned access_rows(Access access);
/* One row for shared memory, and otherwise a generic address. */
Value address_operand(Translator *t, size_t index, PtxSpace space);
/* One row. A generic address must be of shared memory, in the first `lanes` lanes. */
Value shared_address_operand(Translator *t, size_t index, PtxSpace space, unsigned lanes);
Step load_step(Value address, int64_t offset, Access access);
/* Fills the value from this bit on. A narrow load keeps the bits below it. */
void load_into(Translator *t, Value value, unsigned first_bit, Step load);
/* Lanes in which the word is not zero fault. */
void fault_if(Translator *t, Value word, Misuse misuse);
void fault_if_misaligned(Translator *t, Value address, unsigned alignment, Misuse misuse);

/* Each family's instructions. A table ends with a NULL mnemonic. */
typedef struct {
    const char *mnemonic;
    void (*translate)(Translator *t, int variant);
    int variant;
} InstructionRule;

extern const InstructionRule integer_rules[], bit_rules[], float_rules[], compare_rules[],
    convert_rules[], video_rules[], memory_rules[], control_rules[], call_rules[], sync_rules[],
    matrix_rules[], async_rules[], texture_rules[];

/* function.c, layout.c, improve.c and allocate.c: the passes, in order */
void translate_function(Translator *t, const PtxFunction *source);
void lay_out_steps(Translator *t);
void improve_steps(Translator *t);
void allocate_registers(Translator *t);

#endif
