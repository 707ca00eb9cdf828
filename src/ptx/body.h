/* A function's instructions, with every name resolved. The reader knows no opcode. */
#ifndef GPULUA_PTX_BODY_H
#define GPULUA_PTX_BODY_H

#include "ptx/module.h"

#define PTX_NO_TARGET UINT32_MAX

typedef enum {
    PTX_OPERAND_NONE, /* absent, or the sink `_` */
    PTX_OPERAND_REGISTER,
    PTX_OPERAND_CONSTANT,
    PTX_OPERAND_SYMBOL,  /* a call's prototype too, as a local function */
    PTX_OPERAND_NAME,    /* a label, a special register, or a mistake */
    PTX_OPERAND_ADDRESS, /* [items] */
    PTX_OPERAND_LIST,    /* {items} or (items) */
    PTX_OPERAND_PAIR,    /* item|item */
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool is_negated;      /* by `!` or `-` */
    bool is_local_symbol; /* declared in the body, and not by the module or the header */
    PtxType type;         /* of a register */
    uint32_t index;       /* a register's number, or a name's place in the body's targets */
    PtxText text;         /* a name, or a register's suffix: "b0" */
    PtxConstant constant; /* its value, or what is added to a register or a symbol */
    PtxSymbol symbol;
    const struct PtxOperand *items;
    size_t count;
} PtxOperand;

/* Location 0 of a body stands for none. */
typedef struct {
    uint32_t file, line;
    uint32_t inlined_at; /* an earlier location */
} PtxLocation;

typedef struct {
    PtxText opcode; /* with its modifiers; `.branchtargets` is kept as an instruction too */
    const PtxOperand *guard; /* may be NULL */
    const PtxOperand *operands;
    size_t operand_count;
    uint32_t location;
} PtxInstruction;

typedef struct {
    LIST(PtxInstruction) instructions;
    LIST(uint32_t) targets; /* for each name, the instruction that it labels, or PTX_NO_TARGET */
    LIST(PtxLocation) locations;
    LIST(PtxVariable *) variables;
    /* Results and then parameters that are declared `.reg` take the first numbers. */
    uint32_t register_count;
    Arena arena;
} PtxBody;

/* A body that failed to be read is left empty. */
bool ptx_body_read(PtxBody *body, const PtxModule *module, const PtxFunction *function, Error *err);
void ptx_body_free(PtxBody *body);

#endif
