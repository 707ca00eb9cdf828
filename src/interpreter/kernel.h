/* A loaded module, and a kernel in the form in which it runs. Start here for the design.
 *
 * Why PTX. The CPU device runs what NVRTC produces, so it shares the GPU's headers, errors and
 * inline PTX, and needs no host compiler. Each dispatch does the work of 32 threads. On kernels
 * with barriers, a prototype was 2 to 7 times faster than compiled C++ with a fiber per thread.
 *
 * From text to a running warp. src/ptx reads the text. When a kernel is first asked for, translate/
 * and passes/ turn it into an array of Ops, from the instruction set of operations.h. vector/ gives
 * each Op a handler. A launch (launch/) shares out blocks among host threads. Each thread runs
 * a block's warps in turn, calling one handler after another.
 *
 * Registers are rows. A LaneRow has one 32-bit word for each of a warp's 32 threads, or lanes, so
 * an addition is a few vector instructions. An operand is a bank and an offset within it. A result
 * that only the next Op reads often stays in the processor's registers (vector/dispatch.h).
 *
 * Divergence. Lanes that branch apart are suspended as paths (run/warp.h). The path that is
 * earliest in the code runs first, and paths merge when they reach the same Op. That rule alone
 * would hang on a spin lock, so a loop that keeps polling memory yields to other lanes and warps.
 *
 * Barriers. A warp runs until all its lanes have exited or are waiting, and then the block's next
 * warp runs (run/block.c). If no warp can run, the block is deadlocked, and the launch faults.
 *
 * Lockstep. A dispatch still costs more than a warp's addition. So a block starts with all its
 * warps running together (run/lockstep.h), and they go their own ways only at an operation that
 * needs it, such as an atomic.
 *
 * Memory. A pointer identifies the object that it came from (address.h), so one lookup checks a
 * whole warp's access.
 *
 * Checking. An observer (run/observer.h) can watch a launch. With MachineOptions.check, check/ is
 * that observer, and looks for races, uses of unwritten memory and mistakes in warps. The caller
 * should then load PTX compiled with -G, because NVRTC's optimiser deletes some of those bugs.
 *
 * Includes and calls point one way: this folder, run/, check/, launch/, vector/, translate/,
 * passes/. */
#pragma once

#include "interpreter/interpreter.h"
#include "interpreter/operations.h"
#include "ptx/body.h"

#include <stdalign.h>

enum {
    LANES = MACHINE_WARP_SIZE,
    MAX_WARPS = MACHINE_MAX_BLOCK_THREADS / LANES,
    MAX_ARGUMENT_SIZE = 32 << 10,
    MAX_OPS = 1 << 21,
    MIN_FRAME_ALIGN = 4, /* in rows; aligns a frame for an access of 16 bytes */
};

/* One 32-bit word for each lane of a warp. */
typedef struct {
    alignas(64) uint32_t lanes[LANES];
} LaneRow;

/* Where an operand's rows lie. */
typedef enum {
    BANK_CONSTANT, /* literals and arguments, the same in every lane */
    BANK_BLOCK,    /* blockIdx */
    BANK_THREAD,   /* threadIdx and the lane masks */
    BANK_SCRATCH,  /* short-lived values, dead whenever lanes pause; shared by a worker's warps */
    BANK_WARP,     /* what passes between lanes, and between functions */
    BANK_FRAME,    /* the running function's registers, parameters and local memory */
    BANK_COUNT,
} Bank;

/* The first rows of each bank, which have fixed meanings. */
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
    WARP_ANSWER, /* the result of a collective or a counting barrier */
    WARP_ASKED,  /* who took part: a mask of lanes, or for a barrier a count of threads */
    WARP_OFFER,  /* these four hold the operands of lanes that wait at a collective */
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
    ACCESS_IN_BLOCK = 32, /* strong only toward the threads of its own block */
    ACCESS_RELAXED = 64,  /* .relaxed or .release, so it acquires nothing until a fence */
    ACCESS_GUESS = 128,   /* a plain load whose value a compare-and-swap is likely to test */
} AccessFlag;

typedef struct {
    uint8_t space;    /* a PtxSpace */
    uint8_t type;     /* the PtxType of one element */
    uint8_t size;     /* of all the elements, a power of two */
    uint8_t flags;    /* AccessFlags */
    uint8_t combiner; /* a Combiner */
} MemoryAccess;

typedef struct LaunchWorker LaunchWorker;
typedef struct Warp Warp;
typedef struct Op Op;

/* Does the operation for the warp's active lanes, and returns the next operation to run. */
typedef const Op *Handler(Warp *warp, const Op *op);

struct Op {
    Handler *run;
    /* The next operation's handler, which the busiest handlers tail-call. Where the warp's loop
     * must regain control, it is a handler that only returns. */
    Handler *then;
    uint32_t offsets[OPERAND_COUNT]; /* in bytes */
    uint8_t banks[OPERAND_COUNT];
    union {
        uint32_t kept_lanes;     /* all ones if inactive lanes keep their value, else 0 */
        uint32_t inverted_lanes; /* all ones for BRANCH_UNLESS, else 0 */
    };
    int64_t immediate; /* for a branch, how many operations ahead its target is */
    uint8_t rows[OPERAND_COUNT];
    uint32_t site;
    uint16_t code;
    MemoryAccess access;
    uint8_t taintable : OPERAND_COUNT; /* a bit for each operand that the checker must follow */
    uint8_t runs_target : 1;           /* a branch that may tail-call its target's handler */
    uint8_t may_fuse : 1;              /* see Linkage in vector/dispatch.h */
    uint8_t is_watched : 1;            /* the launch's observer runs it */
};

/* What checked code does with the value of a volatile load. */
typedef enum {
    VOLATILE_POLLED,   /* it may decide a branch or an address */
    VOLATILE_COPIED,   /* it only goes to memory, perhaps unchanged */
    VOLATILE_COMPUTED, /* only the results of arithmetic on it go to memory */
} VolatileUse;

/* Where an instruction came from. */
typedef struct {
    const char *ptx;
    const char *path; /* NULL unless the line is known and is outside the toolkit */
    uint32_t line;
    bool is_guess; /* the instruction has no line of the user's, and this is the one before it */
    uint8_t volatile_use; /* a VolatileUse */
} Site;

typedef struct {
    const PtxVariable *variable; /* NULL for the toolkit's reserved memory */
    uint32_t address, size;
    uint32_t offset; /* within the block's shared memory */
} SharedVariable;

/* A local variable whose address is taken: all of a PTX variable, or the part that starts here. */
typedef struct {
    const PtxVariable *variable;
    uint32_t offset;
    const PtxFunction *function;
} LocalObject;

/* A constant row that each launch fills with a word of its arguments. */
typedef struct {
    uint32_t row, offset;
} ArgumentWord;

struct MachineKernel {
    const MachineCode *code;
    const PtxFunction *function;
    MachineKernelInfo info;
    uint64_t arguments_address; /* of the LaunchSlot that it was translated for */

    LIST(Op) ops;              /* the entry function's come first */
    uint32_t *function_starts; /* indices in `ops`, by PtxFunction.index; 0 if not reached */
    LIST(Site) sites;          /* site 0 means unknown */
    LIST(PtxBody) bodies;      /* kept because they own the functions' variables */

    struct LockstepCode *lockstep; /* NULL if it cannot run in lockstep */

    LIST(LocalObject) locals;

    LaneRow *constants;
    LIST(ArgumentWord) argument_words;
    uint32_t warp_rows, scratch_rows;
    uint32_t frame_rows;  /* of the largest frame */
    uint32_t frame_align; /* in rows; a power of two */

    /* Indexed by the top bits of a shared address, so the count is a power of two. The first is the
     * dynamic shared memory, which every `extern` array names. */
    LIST(SharedVariable) shared;
    unsigned shared_window_bits;
    SharedVariable reserved_shared; /* the toolkit's, zeroed for each block; often empty */
    bool uses_grid_workspace;
    bool has_volatile_data; /* some site is not VOLATILE_POLLED */
    bool has_device_fence;  /* or a release, so one block may order its accesses before another's */

    /* For CODE_BUILT_IN, the same kernel with operations that the checker can watch. It owns only
     * its `ops`. */
    MachineKernel *watched_twin;
    /* A launch writes to its kernel's constants, so each background slot translates its own. */
    MachineKernel *background_copies[MACHINE_BACKGROUND_LAUNCHES];
};

typedef enum {
    CODE_PLAIN,
    CODE_CHECKED,
    CODE_BUILT_IN, /* see machine_mark_built_in; only on a machine that checks */
    CODE_OBSERVED,
} CodeMode;

typedef struct {
    char *host;
    uint64_t address; /* 0 unless it is a .global or .const that the module defines */
} GlobalVariable;

struct MachineCode {
    Machine *machine;
    CodeMode mode;
    char *source;
    PtxModule module;
    struct DebugInfo *debug_info; /* see debug_info.h */
    bool *is_toolkit_file;        /* for each of the module's files */
    GlobalVariable *globals;      /* by PtxVariable.index */
    MachineKernel **kernels;      /* by PtxFunction.index; NULL until it is translated */
};

/* These return zeroed memory that is aligned for rows, or NULL. The caller frees it with free(). */
void *aligned_zeros(size_t size);
LaneRow *rows_alloc(size_t count);

static inline uint32_t first_lane(uint32_t lanes)
{
    return (uint32_t)__builtin_ctz(lanes);
}
