/* Runs PTX on the CPU, a warp at a time, with every access checked. kernel.h explains the design.
 *
 * A Machine gives each range of host memory a device address that identifies the range, so a stray
 * access is caught however far it lands. One thread at a time may call a Machine, which spreads a
 * launch's blocks over threads of its own; MachineBackground describes the exception. A function
 * that takes an Error returns false on failure, and the Machine stays usable. */
#pragma once

#include "base/dim3.h"
#include "base/error.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

enum {
    MACHINE_WARP_SIZE = 32,
    MACHINE_MAX_BLOCK_THREADS = 1024,
    MACHINE_STATIC_SHARED = 48 << 10,
    MACHINE_MAX_SHARED = 227 << 10, /* static and dynamic together */
    MACHINE_MAX_CONSTANTS = 64 << 10,
    MACHINE_RESIDENT_THREADS = 1 << 19, /* in a cooperative launch */
    MACHINE_BACKGROUND_LAUNCHES = 4,    /* that can run at once */
};

typedef struct Machine Machine;
typedef struct MachineCode MachineCode;
typedef struct MachineKernel MachineKernel;
typedef struct MachineFootprint MachineFootprint;
typedef struct Observer Observer; /* see run/observer.h */

typedef struct {
    bool check;        /* also detect races, uses of unwritten memory and other mistakes */
    bool trap_nan;     /* with `check`: a NaN or an infinity from finite numbers is a fault too */
    int threads;       /* the most that one launch may use; 0 for one on each core */
    double time_limit; /* a launch that takes more seconds is a fault; 0 for no limit */
    const volatile sig_atomic_t *interrupt; /* a launch stops when this is set; may be NULL */
    /* Receives kernels' printf output, from one thread at a time and only during a launch. */
    void (*print)(void *user, const char *text, size_t size);
    void *user;
} MachineOptions;

/* No thread starts until a launch needs one. Unload all code before destroying its machine. */
bool machine_create(const MachineOptions *options, Machine **out, Error *err);
void machine_destroy(Machine *machine);
/* Returns the most threads that one launch uses, with the one that calls machine_launch. */
int machine_thread_count(const Machine *machine);

/* Gives a device address to host memory, which stays the caller's. The address has the host
 * pointer's alignment, up to 256. With `check`, the bytes start out unwritten. */
bool machine_map(Machine *machine, void *host, size_t size, uint64_t *address, Error *err);
/* Maps memory, already written, at the address that another machine gave it. Call this in order of
 * rising address, before anything else is mapped or loaded. */
bool machine_remap(Machine *machine, void *host, size_t size, uint64_t address, Error *err);
/* Lets kernels also reach the range at `address` through `alias`, a host pointer of this process or
 * of another, until the range is unmapped. A second call for one range does nothing. */
bool machine_alias(Machine *machine, uint64_t address, uint64_t alias, Error *err);
/* Any later access through the address is a use after free. An unmapped address is ignored. */
void machine_unmap(Machine *machine, uint64_t address);

/* Returns the host pointer to these device bytes, or NULL unless all of them are mapped. */
void *machine_resolve(Machine *machine, uint64_t address, size_t size);
/* These tell the checker that the host wrote these bytes, or computed them from unwritten ones. */
void machine_mark_written(Machine *machine, uint64_t address, size_t size);
void machine_mark_unwritten(Machine *machine, uint64_t address, size_t size);
/* Returns the index of the first element of which no bit has been written, or else `count`. */
uint64_t machine_find_unwritten(Machine *machine, uint64_t address, uint64_t count,
                                uint64_t element_size);
/* Like memmove, but an unwritten byte stays unwritten in the copy. Both spans must be mapped. */
void machine_copy(Machine *machine, uint64_t to, uint64_t from, size_t size);

/* Reads a copy of the PTX and gives its variables memory, until machine_unload frees it all. */
bool machine_load(Machine *machine, const char *ptx, size_t size, MachineCode **out, Error *err);
void machine_unload(MachineCode *code);

/* Call one of these, or neither, before looking for any of the code's kernels.
 *
 * Built-in kernels are trusted: with `check` they run at full speed and are never reported, but
 * what they compute from unwritten memory stays unwritten. Observed kernels are not checked, and
 * each launch of one names its own observer. */
void machine_mark_built_in(MachineCode *code);
void machine_mark_observed(MachineCode *code);

/* Finds a .global or .const variable. */
bool machine_find_global(MachineCode *code, const char *symbol, uint64_t *address, size_t *size,
                         Error *err);

typedef struct {
    uint32_t registers; /* the interpreter's own, per thread; not a GPU's count */
    uint32_t shared_size, local_size;
    uint32_t max_threads;
    Dim3 required_block; /* empty unless the kernel has .reqntid */
} MachineKernelInfo;

/* Translates the kernel on the first call. If it can reach an unsupported instruction, the error
 * names the instruction and its source line. The kernel is freed with its code. */
bool machine_find_kernel(MachineCode *code, const char *symbol, MachineKernel **out,
                         MachineKernelInfo *info, Error *err);

/* Returns the bytes of host memory that one resident block takes. In a cooperative launch, every
 * block may be resident at once. */
uint64_t machine_block_bytes(const MachineKernel *kernel, uint32_t threads,
                             uint32_t dynamic_shared);

typedef struct {
    uint64_t address, size;
} MachineSpan;

/* Lets another thread run a launch while the machine's own thread goes on calling it. Such a thread
 * may also call machine_resolve, machine_mark_written and machine_copy. The machine must not check,
 * and what the launch uses must stay mapped and loaded. */
typedef struct {
    unsigned number; /* below MACHINE_BACKGROUND_LAUNCHES; no running launch may have the same */
    /* These take the places of `interrupt`, `print` and `user` in MachineOptions. */
    const atomic_bool *stop;
    void (*print)(void *user, const char *text, size_t size);
    void *user;
} MachineBackground;

typedef struct {
    MachineKernel *kernel;
    Dim3 grid, block; /* not empty, and within the limits above */
    uint32_t dynamic_shared;
    bool cooperative;
    const void *arguments; /* each at the next multiple of its .align */
    size_t argument_size;

    /* The rest is optional. If any of these views lie in an array, checked code may write that
     * array only within them. */
    const MachineSpan *views;
    size_t view_count;
    /* After success, receives what checked code touched, or NULL. The caller frees it. */
    MachineFootprint **footprint;
    const char *caller; /* the "file:line" that made the launch, for the footprint */
    const MachineBackground *background;

    const Observer *observer; /* for observed code */
    void *observer_state;
    /* If not NULL, only the blocks with these numbers run. They must be in rising order. */
    const uint64_t *blocks;
    size_t block_count;
} MachineLaunch;

/* The global-memory access that caused a fault, so that the caller can name the argument. */
typedef struct {
    uint64_t address;
    uint64_t range_address, range_size; /* the array it was aimed at; 0 if none is mapped */
    size_t name_position;               /* where in the message the element's name belongs */
} MachineAccess;

/* Returns when the kernel has ended. A fault is ERROR_FAULT, with a message that does not name the
 * kernel, such as "out-of-bounds write of 4 bytes to global memory at demo.lua:7, block (3, 0, 0),
 * thread (5, 0, 0)". */
bool machine_launch(Machine *machine, const MachineLaunch *launch, MachineAccess *access,
                    Error *err);

/* A footprint records the global memory that a launch or a copy touched, so that it can be compared
 * with work on other streams. This makes a copy's; either span may be empty. It returns NULL if
 * memory runs out. */
MachineFootprint *machine_footprint_of_copy(MachineSpan read, MachineSpan written);
void machine_footprint_free(MachineFootprint *footprint);
size_t machine_footprint_bytes(const MachineFootprint *footprint);
/* A footprint must be freed before the code that this returns, which is NULL for a copy. */
const MachineCode *machine_footprint_code(const MachineFootprint *footprint);
/* For two pieces of work that nothing orders. Fails, as a launch does, if they race. */
bool machine_compare_footprints(Machine *machine, const MachineFootprint *later,
                                const MachineFootprint *earlier, MachineAccess *access, Error *err);
