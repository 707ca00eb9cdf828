#include "core/examine/replica.h"

#include "core/code/variables.h"
#include "core/order/fault.h"
#include "core/order/work.h"

#include <stdio.h>

#define INTERPRETED_ARCH "compute_80" /* the CPU device's */

const KernelInfo *program_same_kernel(const Program *program, const KernelInfo *kernel)
{
    const KernelInfo *found = NULL;
    for (size_t i = 0; i < program->kernel_count; i++) {
        const KernelInfo *each = &program->kernels[i];
        if (each->argument_size == kernel->argument_size && !strcmp(each->name, kernel->name) &&
            (!found || !strcmp(each->symbol, kernel->symbol)))
            found = each;
    }
    return found;
}

static void print_to_stdout(void *user, const char *text, size_t size)
{
    (void)user;
    fwrite(text, 1, size, stdout);
}

static void print_nothing(void *user, const char *text, size_t size)
{
    (void)user, (void)text, (void)size;
}

static bool create_machine(const Runtime *runtime, ReplicaKind kind, Machine **out, Error *err)
{
    const BackendOptions *host = &runtime->options.backend;
    MachineOptions options = { .threads = host->threads,
                               .time_limit = host->time_limit,
                               .interrupt = host->interrupt,
                               .print = print_nothing };
    if (kind == REPLICA_CHECKED) {
        options.check = true;
        options.trap_nan = host->trap_nan;
        options.print = host->print ? host->print : print_to_stdout;
        options.user = host->user;
    }
    return machine_create(&options, out, err);
}

/* The PTX is rewritten as the module's own is, so that its function pointers stay valid. */
static bool load_code(Replica *replica, const ExaminedLaunch *launch, const Program *program,
                      Error *err)
{
    const LoadedProgram *loaded = launch->function->loaded;
    if (!module_can_import(launch->module, loaded) || !program_may_use_function_pointers(program))
        return machine_load(replica->machine, program->ptx.data, program->ptx.size, &replica->code,
                            err);
    Rewritten rewritten = { 0 };
    Import *none = calloc(program->global_count + 1, sizeof *none);
    bool ok = (none || FAIL_NO_MEMORY(err)) &&
              program_rewrite(program, none, &launch->module->function_numbers, loaded->edition,
                              false, &rewritten, err);
    Bytes ptx = rewritten.ptx.size ? rewritten.ptx : program->ptx;
    ok = ok && machine_load(replica->machine, ptx.data, ptx.size, &replica->code, err);
    rewritten_free(&rewritten);
    free(none);
    return ok;
}

static bool load_kernel(Replica *replica, const ExaminedLaunch *launch, ReplicaKind kind,
                        const Program *program, Error *err)
{
    const KernelInfo *kernel = program_same_kernel(program, replica->kernel);
    if (!program->ptx.size)
        return FAIL(err, ERROR_UNAVAILABLE, "a cubin cannot be examined, as it has no PTX");
    if (program->needs_gpu)
        return FAIL(err, ERROR_UNAVAILABLE, "%s, which needs a GPU: the CPU device runs only PTX",
                    program->needs_gpu);
    if (!kernel)
        return FAIL(err, ERROR_INVALID,
                    "it is missing or has other parameters when it is compiled for the CPU device");
    Program changed = *program;
    if (kind == REPLICA_TRACED) {
        if (!probes_add(program->ptx, &replica->probed, err))
            return false;
        changed.ptx = writer_bytes(&replica->probed.ptx);
    }
    if (!load_code(replica, launch, &changed, err))
        return false;
    if (kind != REPLICA_CHECKED)
        machine_mark_observed(replica->code);
    return machine_find_kernel(replica->code, kernel->symbol, &replica->launch.kernel,
                               &replica->info, err);
}

/* The device's own PTX saves a compile, if it is optimised as wanted and the interpreter runs it.
 */
static bool choose_code(Replica *replica, const ExaminedLaunch *launch, ReplicaKind kind,
                        const Program **out, Error *err)
{
    LoadedProgram *loaded = launch->function->loaded;
    bool unoptimised = kind != REPLICA_COUNTED;
    *out = loaded->program;
    if (unoptimised == loaded->device->is_checking) {
        if (load_kernel(replica, launch, kind, *out, err))
            return true;
        if (err->kind == ERROR_HOST_MEMORY)
            return false;
        machine_unload(replica->code);
        replica->code = NULL;
        probed_free(&replica->probed);
    }
    if (!module_compile_variant(launch->module, loaded, INTERPRETED_ARCH, unoptimised,
                                &replica->program, err))
        return false;
    *out = replica->program ? replica->program : loaded->program;
    return load_kernel(replica, launch, kind, *out, err);
}

static bool check_shape(const Replica *replica, const LaunchShape *shape, Error *err)
{
    if (!dim3_is_empty(shape->cluster))
        return FAIL(err, ERROR_UNAVAILABLE, "the CPU device has no thread block clusters");
    return (uint64_t)shape->shared + replica->info.shared_size <= MACHINE_MAX_SHARED ||
           FAIL(err, ERROR_UNAVAILABLE, "the CPU device has only %d bytes of shared memory",
                MACHINE_MAX_SHARED);
}

static bool list_views(Replica *replica, const PointerRefList *arrays, Error *err)
{
    MachineSpan view;
    for (size_t i = 0; arrays && i < arrays->count; i++)
        if (copies_find_view(&replica->copies, arrays->items[i].target, &view) &&
            !LIST_PUSH(replica->views, view))
            return FAIL_NO_MEMORY(err);
    replica->launch.views = replica->views.items;
    replica->launch.view_count = replica->views.count;
    return true;
}

bool replica_create(const ExaminedLaunch *launch, ReplicaKind kind, Replica *out, Error *err)
{
    Device *device = launch->function->loaded->device;
    const KernelInfo *kernel = out->kernel = launch->function->kernel;
    const Program *program;
    LaunchShape shape;
    if (!device_forbid_capture(device, "examine a launch", err) ||
        !launch_plan(launch->function, launch->config, &shape, err) || !device_sync(device, err) ||
        !create_machine(device->runtime, kind, &out->machine, err))
        return false;
    if (!choose_code(out, launch, kind, &program, err) || !check_shape(out, &shape, err)) {
        error_prepend(err, "kernel '%s': ", kernel->name);
        return false;
    }
    out->command = calloc(1, sizeof(Command) + kernel->argument_size);
    if (!out->command)
        return FAIL_NO_MEMORY(err);
    unsigned char *bytes =
        memcpy(out->command + 1, launch->arguments->bytes, kernel->argument_size);
    out->launch = (MachineLaunch){ .kernel = out->launch.kernel,
                                   .grid = shape.grid,
                                   .block = shape.block,
                                   .dynamic_shared = shape.shared,
                                   .cooperative = shape.cooperative,
                                   .arguments = bytes,
                                   .argument_size = kernel->argument_size };
    out->copies = (Copies){ .machine = out->machine,
                            .device = device,
                            .is_lazy = kind == REPLICA_COUNTED && !shape.cooperative };
    return copies_make(&out->copies, launch->module, program, out->code, kernel,
                       launch->arguments->buffers, launch->others, bytes, err) &&
           list_views(out, launch->arguments->arrays, err);
}

void replica_free(Replica *replica)
{
    machine_unload(replica->code);
    machine_destroy(replica->machine);
    copies_free(&replica->copies);
    probed_free(&replica->probed);
    program_destroy(replica->program);
    LIST_FREE(replica->views);
    free(replica->command);
    *replica = (Replica){ 0 };
}

bool replica_explain(const Replica *replica, const MachineAccess *access, Error *err)
{
    if (err->kind != ERROR_FAULT)
        return false;
    Fault fault = { access->address, access->range_address, access->range_size,
                    access->name_position };
    fault_explain(replica->command, replica->kernel, &fault, err);
    if (replica->copies.has_lost_pointer)
        error_append(err, "\n  Some stored pointer leads to no array or global. If it came from an "
                          "earlier kernel's malloc, whose memory is not copied, run the whole "
                          "script with 'gpulua --check'.");
    return false;
}

bool examine_check(const ExaminedLaunch *launch, Error *err)
{
    Replica replica = { 0 };
    MachineAccess access;
    bool ok = replica_create(launch, REPLICA_CHECKED, &replica, err) &&
              (dim3_is_empty(replica.launch.grid) ||
               machine_launch(replica.machine, &replica.launch, &access, err) ||
               replica_explain(&replica, &access, err));
    replica_free(&replica);
    return ok;
}
