/* Reads the instructions of one function, and resolves the names in their operands. An opcode is
 * kept as text: the reader does not know which opcodes exist, or what operands they take. */
#pragma once

#include "ptx/module.h"

#define PTX_NO_TARGET UINT32_MAX

typedef enum {
    PTX_OPERAND_NONE, /* absent, or the sink `_` */
    PTX_OPERAND_REGISTER,
    PTX_OPERAND_CONSTANT,
    PTX_OPERAND_SYMBOL,  /* a variable, a function, or the prototype of an indirect call */
    PTX_OPERAND_NAME,    /* a label, a special register, or an undeclared name */
    PTX_OPERAND_ADDRESS, /* [items] */
    PTX_OPERAND_LIST,    /* {items} or (items) */
    PTX_OPERAND_PAIR,    /* item|item */
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool is_negated;      /* by `!` or `-` */
    bool is_local_symbol; /* declared in the body, and not by the module or the header */
    PtxType type;         /* of a register */
    uint32_t index;       /* a register's number, or a name's index in PtxBody.targets */
    Bytes text;           /* a name, or a register's suffix: "b0" */
    PtxConstant constant; /* a constant's value, or an offset from a register or symbol */
    PtxSymbol symbol;
    const struct PtxOperand *items;
    size_t count;
} PtxOperand;

/* A line of CUDA source, from a `.loc` directive. Index 0 in PtxBody.locations means unknown. */
typedef struct {
    uint32_t file, line;
    uint32_t inlined_at; /* the location of the call that was inlined, or 0 */
} PtxLocation;

typedef struct {
    Bytes opcode; /* with its modifiers; `.branchtargets` is kept as an instruction too */
    const PtxOperand *guard; /* the `@p` before the opcode, or NULL */
    const PtxOperand *operands;
    size_t operand_count;
    uint32_t location;
    bool is_generated; /* it has no line of its own, so `location` is the one before it */
} PtxInstruction;

typedef struct {
    LIST(PtxInstruction) instructions;
    LIST(uint32_t) targets; /* the instruction that each name labels, or PTX_NO_TARGET */
    LIST(PtxLocation) locations;
    LIST(PtxVariable *) variables;
    /* Registers are numbered from 0, starting with the `.reg` results, then the `.reg`
     * parameters. */
    uint32_t register_count;
    Arena arena;
} PtxBody;

/* Fills in `body`, which points into the module and is freed with ptx_body_free. Bad PTX fails with
 * ERROR_COMPILE and its line number, and leaves nothing to free. */
bool ptx_body_read(PtxBody *body, const PtxModule *module, const PtxFunction *function, Error *err);
void ptx_body_free(PtxBody *body);
