/* A replica is one launch, made ready to run in an interpreter of its own, on copies of all that it
 * can reach. Running it changes nothing on any device. */
#pragma once

#include "core/examine/copies.h"
#include "core/examine/probes.h"

/* A launch that the script wants examined. Everything in it is borrowed. */
typedef struct {
    Module *module;
    Function *function; /* on the device that the launch would go to */
    const LaunchConfig *config;
    const LaunchArguments *arguments;
    const BufferList *others; /* the script's arrays, to which a stored pointer may lead */
} ExaminedLaunch;

typedef enum {
    REPLICA_CHECKED, /* unoptimised code, with the checks of --check */
    REPLICA_COUNTED, /* optimised, observed code, whose large arrays need copies_fill */
    REPLICA_TRACED,  /* unoptimised, observed code with probes */
} ReplicaKind;

typedef struct {
    Program *program; /* NULL if it runs the function's own */
    Probed probed;    /* only for REPLICA_TRACED */
    Machine *machine;
    MachineCode *code;
    MachineKernelInfo info;
    Copies copies;
    const KernelInfo *kernel;
    Command *command; /* followed by the rewritten arguments */
    LIST(MachineSpan) views;
    MachineLaunch launch; /* its grid may be empty, and it must then not be run */
} Replica;

/* Waits for the launch's device, and fills in a zeroed replica, which the caller frees even after a
 * failure. Fails if the device would refuse the launch, or if the interpreter cannot run it. */
bool replica_create(const ExaminedLaunch *launch, ReplicaKind kind, Replica *out, Error *err);
void replica_free(Replica *replica);

/* Adds the names of the kernel and of the argument to the error of a run. Returns false. */
bool replica_explain(const Replica *replica, const MachineAccess *access, Error *err);

/* Runs the launch on copies, and fails as it would under --check. */
bool examine_check(const ExaminedLaunch *launch, Error *err);

/* Returns the kernel of another compile of the same source, or NULL if it has none such. */
const KernelInfo *program_same_kernel(const Program *program, const KernelInfo *kernel);
