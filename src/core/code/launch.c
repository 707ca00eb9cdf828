#include "core/code/launch.h"

#include "core/code/variables.h"
#include "core/code/views.h"
#include "core/graphics/texture.h"
#include "core/memory/reach.h"
#include "core/order/capture.h"

#include <inttypes.h>

#define CHOSEN_BLOCK_THREADS 256
#define MAX_CLUSTER_BLOCKS 16
#define MAX_REGISTERS_PER_THREAD 255

static uint32_t axis(Dim3 d, int index)
{
    return index == 0 ? d.x : index == 1 ? d.y : d.z;
}

static bool check_axis(const char *what, int index, uint64_t size, Dim3 limit, const Device *device,
                       Error *err)
{
    return size <= axis(limit, index) ||
           FAIL(err, ERROR_INVALID, "%s.%c is %" PRIu64 ", past the limit of %u on %s", what,
                'x' + index, size, axis(limit, index), device->label);
}

static inline bool check_axes(const char *what, uint64_t x, uint64_t y, uint64_t z, Dim3 limit,
                              const Device *device, Error *err)
{
    return (x <= limit.x && y <= limit.y && z <= limit.z) ||
           (check_axis(what, 0, x, limit, device, err) &&
            check_axis(what, 1, y, limit, device, err) &&
            check_axis(what, 2, z, limit, device, err));
}

static bool check_block(const Function *function, Dim3 block, Error *err)
{
    const Device *device = function->loaded->device;
    const FunctionInfo *info = &function->info;
    uint64_t threads = dim3_total(block);
    if (!threads)
        return FAIL(err, ERROR_INVALID, "the block (%u, %u, %u) has no threads", block.x, block.y,
                    block.z);
    if (threads > device->limits.max_threads)
        return FAIL(err, ERROR_INVALID,
                    "the block has %" PRIu64
                    " threads, past the limit of %u threads per block on %s",
                    threads, device->limits.max_threads, device->label);
    if (threads > info->max_threads)
        return FAIL(err, ERROR_INVALID,
                    "the block has %" PRIu64
                    " threads, past this kernel's limit of %u, which comes "
                    "from its __launch_bounds__ or its %u registers",
                    threads, info->max_threads, info->registers);
    Dim3 required = info->required_block;
    if (!dim3_is_empty(required) && !dim3_equal(block, required))
        return FAIL(err, ERROR_INVALID, "it requires a block of (%u, %u, %u)", required.x,
                    required.y, required.z);
    return check_axes("block", block.x, block.y, block.z, device->limits.max_block, device, err);
}

static bool check_shared(const Function *function, uint64_t dynamic, Error *err)
{
    const Device *device = function->loaded->device;
    return dynamic + function->info.shared_size <= device->limits.max_shared ||
           FAIL(err, ERROR_INVALID,
                "%" PRIu64 " bytes of dynamic and %u of static shared memory pass the limit of %u "
                "per block on %s",
                dynamic, function->info.shared_size, device->limits.max_shared, device->label);
}

/* The least power of two that is at least `extent`, or else the greatest that is at most `most`. */
static uint32_t power_of_two_to_cover(uint64_t extent, uint32_t most)
{
    if (extent <= 1 || most <= 1)
        return 1;
    return 1U << MIN(64 - __builtin_clzll(extent - 1), 31 - __builtin_clz(most));
}

/* Chooses a block for `threads`. Giving x a whole warp first keeps memory accesses coalesced. Then
 * y and z take what they can use, and x gets the rest. */
static bool choose_block(const Function *function, const uint64_t *threads, Dim3 *out, Error *err)
{
    *out = function->info.required_block;
    if (!dim3_is_empty(*out))
        return true;
    if (function->info.shared_size || function->kernel->uses & USES_DYNAMIC_SHARED)
        return FAIL(err, ERROR_INVALID,
                    "it uses shared memory, whose size suits a particular block, so give one: "
                    "{ threads = n, block = 256 }");
    const DeviceLimits *limits = &function->loaded->device->limits;
    uint32_t budget = MIN(CHOSEN_BLOCK_THREADS, function->info.max_threads);
    uint32_t warp = MIN(limits->warp_size, budget);
    if (threads[1] <= 1 && threads[2] <= 1) {
        *out = (Dim3){ power_of_two_to_cover(MAX(threads[0], warp), budget), 1, 1 };
        return true;
    }
    uint32_t row = power_of_two_to_cover(threads[0], warp);
    out->y = power_of_two_to_cover(threads[1], budget / row);
    out->z = power_of_two_to_cover(threads[2], MIN(budget / row / out->y, limits->max_block.z));
    uint32_t column = out->y * out->z;
    out->x = power_of_two_to_cover(MAX(threads[0], warp / column), budget / column);
    return true;
}

static Dim3 cluster_of(const Function *function, const LaunchShape *shape)
{
    return dim3_is_empty(shape->cluster) ? function->info.required_cluster : shape->cluster;
}

static bool cover_threads(const Function *function, const LaunchConfig *config, LaunchShape *shape,
                          Error *err)
{
    const Device *device = function->loaded->device;
    Dim3 cluster = cluster_of(function, shape);
    uint64_t blocks[3];
    for (int i = 0; i < 3; i++) {
        uint64_t threads = config->threads[i];
        blocks[i] = threads <= 1 ? threads : divide_up(threads, axis(shape->block, i));
    }
    for (int i = 0; i < 3 && !dim3_is_empty(cluster); i++) {
        blocks[i] = divide_up(blocks[i], axis(cluster, i));
        if (!function->kernel->grid_counts_clusters)
            blocks[i] *= axis(cluster, i);
    }
    shape->grid = (Dim3){ (uint32_t)blocks[0], (uint32_t)blocks[1], (uint32_t)blocks[2] };
    return check_axes("grid", blocks[0], blocks[1], blocks[2], device->limits.max_grid, device,
                      err);
}

static bool check_cluster(const Function *function, const LaunchShape *shape, Error *err)
{
    const Device *device = function->loaded->device;
    Dim3 required = function->info.required_cluster, grid = shape->grid;
    Dim3 cluster = cluster_of(function, shape);
    if (dim3_is_empty(cluster))
        return true;
    if (!device->limits.has_clusters)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "%s has no thread block clusters; they need a GPU of compute capability 9.0",
                    device->label);
    if (!dim3_is_empty(required) && !dim3_equal(cluster, required))
        return FAIL(err, ERROR_INVALID, "its __cluster_dims__ require a cluster of (%u, %u, %u)",
                    required.x, required.y, required.z);
    if (dim3_total(cluster) > MAX_CLUSTER_BLOCKS)
        return FAIL(err, ERROR_INVALID, "the cluster has %" PRIu64 " blocks, past the limit of %d",
                    dim3_total(cluster), MAX_CLUSTER_BLOCKS);
    if (!function->kernel->grid_counts_clusters &&
        (grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z))
        return FAIL(err, ERROR_INVALID,
                    "the cluster (%u, %u, %u) does not divide the grid (%u, %u, %u)", cluster.x,
                    cluster.y, cluster.z, grid.x, grid.y, grid.z);
    return true;
}

static bool query_occupancy(const Function *function, Dim3 block, uint32_t shared, Query *query,
                            Error *err)
{
    *query = (Query){ .kind = QUERY_OCCUPANCY,
                      .occupancy = { .function = function->info.object,
                                     .threads = (uint32_t)dim3_total(block),
                                     .shared = shared } };
    return device_query(function->loaded->device, query, err);
}

static bool check_cooperative(Function *function, const LaunchShape *shape, Error *err)
{
    const Device *device = function->loaded->device;
    if (!device->limits.has_cooperative_launch)
        return FAIL(err, ERROR_UNAVAILABLE, "%s has no cooperative launches", device->label);
    __auto_type known = &function->residency;
    if (known->threads != dim3_total(shape->block) || known->shared != shape->shared) {
        Query query;
        if (!query_occupancy(function, shape->block, shape->shared, &query, err))
            return false;
        known->threads = query.occupancy.threads;
        known->shared = shape->shared;
        known->blocks = query.occupancy.resident_blocks;
    }
    return dim3_total(shape->grid) <= known->blocks ||
           FAIL(err, ERROR_INVALID,
                "a cooperative grid must be resident all at once, and %" PRIu64
                " blocks pass the limit of %u such blocks on %s",
                dim3_total(shape->grid), known->blocks, device->label);
}

static inline __attribute__((always_inline)) bool
plan(Function *function, const LaunchConfig *config, LaunchShape *shape, Error *err)
{
    const Device *device = function->loaded->device;
    *shape = (LaunchShape){ config->grid, config->block, config->cluster, (uint32_t)config->shared,
                            config->cooperative };
    if (function->kernel->uses & USES_DYNAMIC_SHARED && !config->has_shared)
        return FAIL(err, ERROR_INVALID,
                    "it declares extern __shared__ memory, so give its size in bytes: { grid, "
                    "block, shared }");
    return (config->has_block || choose_block(function, config->threads, &shape->block, err)) &&
           check_block(function, shape->block, err) &&
           check_shared(function, config->shared, err) &&
           (config->has_threads ? cover_threads(function, config, shape, err)
                                : check_axes("grid", shape->grid.x, shape->grid.y, shape->grid.z,
                                             device->limits.max_grid, device, err)) &&
           check_cluster(function, shape, err) &&
           (!config->cooperative || check_cooperative(function, shape, err));
}

/* Puts the kernel's name in the error, unless the error is about the whole device. Returns false.
 */
static bool name_kernel(const Function *function, Error *err)
{
    if (err->kind != ERROR_DEVICE_LOST && err->kind != ERROR_DEVICE_RESET)
        error_prepend(err, "kernel '%s': ", function->kernel->name);
    return false;
}

/* On the CPU device the assembler's figures cost a compile, so a launch asks for them only if the
 * block could be too large. The interpreter's own count of live values tells that, with a wide
 * margin for what the assembler adds by unrolling loops and loading early. */
static bool may_lack_registers(const Function *function, Dim3 block)
{
    if (function->figures != FIGURES_NOT_SOUGHT)
        return false;
    uint64_t registers = MIN(2 * (uint64_t)function->info.registers + 32, MAX_REGISTERS_PER_THREAD);
    return registers * dim3_total(block) > REGISTERS_PER_BLOCK;
}

/* On a GPU, tex1D and tex1Dfetch each silently read zeros from a texture made for the other. */
static bool check_1d_textures(const KernelInfo *kernel, const BufferList *buffers, Error *err)
{
    unsigned offered = 0;
    for (size_t i = 0; i < buffers->count; i++) {
        const Texture *texture = texture_of(buffers->items[i]);
        if (texture && texture->plan.format.rank == 1)
            offered |= texture->plan.format.fetched ? USES_TEX1D_FETCH : USES_TEX1D;
    }
    if (!offered || offered & kernel->uses)
        return true;
    return FAIL(err, ERROR_INVALID, "it calls %s, which needs a texture made %s fetch = true",
                offered == USES_TEX1D ? "tex1Dfetch" : "tex1D",
                offered == USES_TEX1D ? "with" : "without");
}

/* Only a __constant__ with a view is copied before a launch. A captured launch needs the copy in
 * any case, since the script may ask for the view between two replays. */
static bool expose_constants_if_captured(Module *module, const LoadedProgram *loaded, Error *err)
{
    const Imports *imports = &loaded->imports;
    size_t count = imports->rewritten.copied_constants.count;
    bool is_captured = false;
    if (count && !device_is_capturing(loaded->device, &is_captured, err))
        return false;
    for (size_t i = 0; is_captured && i < count; i++)
        if (!variable_expose(module,
                             imports->variables[imports->rewritten.copied_constants.items[i]], err))
            return false;
    return true;
}

/* Messages do not name gpulua's own kernels and their parameters, which the user has never seen. */
static __attribute__((noinline)) bool submit_checked(Stream *stream, Work *work,
                                                     const LoadedProgram *loaded,
                                                     const LaunchArguments *arguments, Error *err)
{
    if (loaded->is_built_in)
        work->command.launch.kernel_info = NULL;
    return arguments->arrays
               ? submit_with_views(stream, work, arguments->arrays, arguments->caller, err)
               : work_submit(stream, work, err);
}

bool launch_submit(Module *module, Function *function, const LaunchConfig *config,
                   const LaunchArguments *arguments, Stream *stream, bool batched, Error *err)
{
    Device *device = stream->device;
    LaunchShape shape;
    if (!function_load(function, err))
        return false;
    if (!plan(function, config, &shape, err))
        return name_kernel(function, err);
    /* gpulua's own kernels take larger blocks on the CPU device than they do on a GPU. */
    if (!module->source.is_built_in && may_lack_registers(function, shape.block) &&
        !(module_measure_function(module, function, err) &&
          check_block(function, shape.block, err)))
        return name_kernel(function, err);
    if (dim3_is_empty(shape.grid))
        return true;

    BufferList *buffers = arguments->buffers;
    LoadedProgram *loaded = function->loaded;
    if (loaded->imports.rewritten.ptx.size && !(expose_constants_if_captured(module, loaded, err) &&
                                                imports_prepare_launch(loaded, buffers, err)))
        return false;
    /* Any kernel of the module may use any of its variables. */
    for (size_t i = 0; i < module->exposed.count; i++) {
        Buffer *view = module->exposed.items[i]->view;
        if (view->device == device && !LIST_PUSH(*buffers, view))
            return FAIL_NO_MEMORY(err);
    }
    size_t named_count = buffers->count;
    if (!reach_add_held(stream, buffers, err))
        return false;
    if (function->kernel->uses & (USES_TEX1D | USES_TEX1D_FETCH) &&
        !check_1d_textures(function->kernel, buffers, err))
        return name_kernel(function, err);
    Work work = { .command = { .kind = COMMAND_LAUNCH,
                               .argument_size = (uint32_t)function->kernel->argument_size,
                               .launch = { function->info.object, shape,
                                           .kernel_info = function->kernel } },
                  .buffers = buffers->items,
                  .buffer_count = buffers->count,
                  .arguments = arguments->bytes,
                  .name = function->name,
                  .code = &loaded->resource,
                  .batched = batched };
    loaded->has_run = true;
    bool is_submitted = device->is_checking ? submit_checked(stream, &work, loaded, arguments, err)
                                            : work_submit(stream, &work, err);
    reach_note_launch(stream, buffers->items, named_count, is_submitted);
    if (!is_submitted)
        return err->kind == ERROR_SYSTEM && name_kernel(function, err);
    /* A kernel cannot write a __constant__, so this use of the views leaves their copies current.
     */
    for (size_t i = 0; i < module->exposed.count; i++)
        module->exposed.items[i]->read_count += module->exposed.items[i]->view->device == device;
    return true;
}

bool launch_plan(Function *function, const LaunchConfig *config, LaunchShape *out, Error *err)
{
    return function_load(function, err) &&
           (plan(function, config, out, err) || name_kernel(function, err));
}

bool launch_occupancy(Function *function, Dim3 block, uint64_t shared, Occupancy *out, Error *err)
{
    Query query;
    if (!function_load(function, err))
        return false;
    if (!check_block(function, block, err) || !check_shared(function, shared, err) ||
        !query_occupancy(function, block, (uint32_t)shared, &query, err))
        return name_kernel(function, err);
    const DeviceLimits *limits = &function->loaded->device->limits;
    uint32_t blocks = query.occupancy.blocks_per_multiprocessor;
    double slots = (double)(blocks * round_up(dim3_total(block), limits->warp_size));
    *out = (Occupancy){ slots / limits->threads_per_multiprocessor, blocks };
    return true;
}
