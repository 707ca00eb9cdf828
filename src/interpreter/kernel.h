/* A loaded module, and a kernel in the form in which it runs. */
#ifndef GPULUA_INTERPRETER_KERNEL_H
#define GPULUA_INTERPRETER_KERNEL_H

#include "interpreter/interpreter.h"
#include "interpreter/operations.h"
#include "ptx/body.h"

#include <stdalign.h>

enum {
    LANES = MACHINE_WARP_SIZE,
    MAX_WARPS = MACHINE_MAX_BLOCK_THREADS / LANES,
    MAX_ARGUMENT_SIZE = 32 << 10,
    MAX_OPS = 1 << 21,
    MIN_FRAME_ALIGN = 4, /* rows, which make the widest access */
};

/* One 32-bit word for each lane of a warp. */
typedef struct {
    alignas(32) uint32_t lanes[LANES];
} Row;

/* Where an operand's rows lie. */
typedef enum {
    BANK_CONSTANT, /* the kernel's; the same in every lane */
    BANK_BLOCK,
    BANK_THREAD,
    BANK_SCRATCH, /* values that die before the lanes can pause, so all warps share it */
    BANK_WARP,
    BANK_FRAME, /* the running function's registers, parameters and local memory */
    BANK_COUNT,
} Bank;

/* The rows that each bank starts with. */
enum {
    CONSTANT_BLOCK_DIM,
    CONSTANT_GRID_DIM = CONSTANT_BLOCK_DIM + 3,
    CONSTANT_DYNAMIC_SHARED = CONSTANT_GRID_DIM + 3,
    CONSTANT_TOTAL_SHARED,
    CONSTANT_GRID_ID, /* two rows */
    CONSTANT_WORKSPACE_HIGH = CONSTANT_GRID_ID + 2,
    CONSTANT_WORKSPACE_LOW,
    CONSTANT_LAUNCH_ROWS,
};
enum { BLOCK_INDEX, BLOCK_ROWS = BLOCK_INDEX + 3 };
enum {
    THREAD_INDEX,
    THREAD_LANE = THREAD_INDEX + 3,
    THREAD_WARP,
    THREAD_MASK_EQ,
    THREAD_MASK_LT,
    THREAD_MASK_LE,
    THREAD_MASK_GT,
    THREAD_MASK_GE,
    THREAD_ROWS,
};
enum {
    WARP_ANSWER, /* of a collective or a barrier */
    WARP_ASKED,  /* the lanes that took part in it, or their number */
    WARP_OFFER,  /* what lanes bring to a collective */
    WARP_DETAIL,
    WARP_KIND,
    WARP_MEMBERS,
    WARP_TRANSFER, /* arguments on their way to a function, and results on their way back */
};
enum { FRAME_RETURN_OP, FRAME_CALLER, FRAME_HEADER_ROWS };

typedef enum {
    ACCESS_STRONG = 1,    /* volatile, atomic or otherwise meant to be seen by running threads */
    ACCESS_RELEASE = 2,   /* publishes the thread's earlier writes */
    ACCESS_COPY_PART = 4, /* one of the stores that copy a struct, which may move padding */
    ACCESS_FOLLOWED = 8,  /* the next operation loads another word through the same register */
    ACCESS_ASYNC = 16,    /* the store of a cp.async */
} AccessFlag;

typedef struct {
    uint8_t space;    /* a PtxSpace */
    uint8_t type;     /* the PtxType of one element */
    uint8_t size;     /* of all the elements, a power of two */
    uint8_t flags;    /* AccessFlags */
    uint8_t combiner; /* a Combiner */
} Access;

typedef struct Warp Warp;
typedef struct Op Op;

/* Does the operation for the warp's active lanes, and gives the one to do next. */
typedef const Op *Handler(Warp *warp, const Op *op);

struct Op {
    Handler *run;
    /* The next operation's handler, which the busiest handlers jump straight to; or else one that
     * returns to the warp's loop. */
    Handler *then;
    uint32_t offsets[OPERAND_COUNT]; /* in bytes */
    uint8_t banks[OPERAND_COUNT];
    union {
        uint32_t kept_lanes;     /* all ones if the result must spare inactive lanes, else 0 */
        uint32_t inverted_lanes; /* all ones for BRANCH_UNLESS, else 0 */
    };
    int64_t immediate; /* for a branch, how many operations ahead its target is */
    uint8_t rows[OPERAND_COUNT];
    uint32_t site;
    uint16_t code;
    Access access;
};

/* Where an instruction came from. */
typedef struct {
    const char *ptx;
    const char *path; /* NULL unless the line is known, and is the user's */
    uint32_t line;
} Site;

typedef struct {
    const PtxVariable *variable; /* NULL for the toolkit's reserved memory */
    uint32_t address, size;
    uint32_t offset; /* in the block's memory */
} SharedVariable;

/* A local variable whose address is taken: all of a PTX variable, or the part that starts here. */
typedef struct {
    const PtxVariable *variable;
    uint32_t offset;
} LocalObject;

/* A constant row that each launch fills with a word of its arguments. */
typedef struct {
    uint32_t row, offset;
} ArgumentWord;

struct MachineKernel {
    const MachineCode *code;
    const PtxFunction *function;
    MachineKernelInfo info;

    LIST(Op) ops;              /* the entry function's come first */
    uint32_t *function_starts; /* by the module's index; 0 for one that is not included */
    LIST(Site) sites;          /* the first stands for none */
    LIST(PtxBody) bodies;      /* which own the variables that functions declare */

    LIST(LocalObject) locals;

    Row *constants;
    LIST(ArgumentWord) argument_words;
    uint32_t warp_rows, scratch_rows;
    uint32_t frame_rows;  /* of the largest frame */
    uint32_t frame_align; /* in rows; a power of two */

    /* A power of two of them. The first stands for every `extern` array. */
    LIST(SharedVariable) shared;
    unsigned shared_window_bits;
    SharedVariable reserved_shared; /* which each block finds zeroed; often empty */
    bool uses_grid_workspace;
};

typedef struct {
    char *host;
    uint64_t address; /* 0 unless it is a .global or .const that the module defines */
} GlobalVariable;

struct MachineCode {
    Machine *machine;
    char *source;
    PtxModule module;
    bool *is_toolkit_file;   /* for each of the module's files */
    GlobalVariable *globals; /* by the module's index */
    MachineKernel **kernels; /* likewise; NULL until asked for */
};

/* Zeroed; NULL if memory runs out. */
Row *rows_alloc(size_t count);

bool kernel_build(const MachineCode *code, const PtxFunction *entry, MachineKernel **out,
                  Error *err);
void kernel_destroy(MachineKernel *kernel);

#endif
