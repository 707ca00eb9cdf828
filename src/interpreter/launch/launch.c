/* Creates a Machine, and prepares and runs its launches. */
#include "interpreter/check/check.h"
#include "interpreter/launch/worker.h"
#include "interpreter/passes/passes.h"
#include "interpreter/simd.h"
#include "os/clock.h"

/* The slot must be zeros. `number` tells its launches from those of the other slots. */
static bool slot_init(Machine *machine, LaunchSlot *slot, uint64_t number, Error *err)
{
    slot->grid_id = number << 56;
    slot->print_lock = (OsMutex)OS_MUTEX_INIT;
    RangeRequest arguments = { .host = slot->arguments, .kind = RANGE_ARGUMENTS };
    RangeRequest workspace = { .host = slot->workspace,
                               .size = sizeof slot->workspace,
                               .kind = RANGE_VARIABLE };
    if (machine_map_range(machine, &arguments, &slot->arguments_address, err) &&
        machine_map_range(machine, &workspace, &slot->workspace_address, err))
        return true;
    machine_unmap(machine, slot->arguments_address);
    return false;
}

bool machine_create(const MachineOptions *options, Machine **out, Error *err)
{
    Machine *machine = aligned_zeros(sizeof *machine);
    if (!machine)
        return FAIL_NO_MEMORY(err);
    machine->options = *options;
    machine->lock = (OsMutex)OS_MUTEX_INIT;
    if (!slot_init(machine, &machine->foreground, 0, err)) {
        machine_destroy(machine);
        return false;
    }
    *out = machine;
    return true;
}

void machine_destroy(Machine *machine)
{
    if (!machine)
        return;
    workers_free(machine);
    worker_destroy(machine->foreground.worker);
    for (size_t i = 0; i < COUNT_OF(machine->backgrounds); i++) {
        if (machine->backgrounds[i])
            worker_destroy(machine->backgrounds[i]->worker);
        free(machine->backgrounds[i]);
    }
    heap_free(&machine->heap);
    ranges_free(&machine->ranges);
    free(machine);
}

uint64_t machine_block_bytes(const MachineKernel *kernel, uint32_t threads, uint32_t dynamic_shared)
{
    uint64_t shared = (uint64_t)kernel->info.shared_size + dynamic_shared,
             warps = divide_up(threads, LANES),
             rows = warps * (kernel->warp_rows + kernel->frame_rows);
    uint64_t checks =
        sizeof(Checker) + shared * CHECK_BYTES_PER_SHARED_BYTE + rows * sizeof(Taints);
    return sizeof(ThreadBlock) + shared + warps * sizeof(Warp) + rows * sizeof(LaneRow) +
           (kernel->code->mode == CODE_CHECKED ? checks : 0);
}

static void fill_thread_rows(LaunchSlot *slot, Dim3 block)
{
    if (dim3_equal(block, slot->thread_rows_block))
        return;
    slot->thread_rows_block = block;
    for (uint32_t thread = 0; thread < round_up(dim3_total(block), LANES); thread++) {
        uint32_t lane = thread % LANES, own = 1U << lane, below = own - 1;
        const uint32_t words[THREAD_ROWS] = {
            [THREAD_INDEX] = thread % block.x,
            [THREAD_INDEX + 1] = thread / block.x % block.y,
            [THREAD_INDEX + 2] = thread / block.x / block.y,
            [THREAD_LANE] = lane,
            [THREAD_WARP] = thread / LANES,
            [THREAD_MASK_EQ] = own,
            [THREAD_MASK_LT] = below,
            [THREAD_MASK_LE] = below | own,
            [THREAD_MASK_GT] = ~(below | own),
            [THREAD_MASK_GE] = ~below,
        };
        for (int row = 0; row < THREAD_ROWS; row++)
            slot->thread_rows[thread / LANES][row].lanes[lane] = words[row];
    }
}

/* Most of a kernel's constants stay the same from one launch to the next. */
static void set_constant(LaneRow *row, uint32_t word)
{
    if (row->lanes[0] != word)
        row_fill(row, word);
}

/* A null workspace tells cooperative groups that the launch is not cooperative. */
static void fill_launch_rows(LaunchSlot *slot, MachineKernel *kernel, const MachineLaunch *request)
{
    uint64_t workspace = request->cooperative ? slot->workspace_address : 0;
    const uint32_t words[CONSTANT_LAUNCH_ROWS] = {
        [CONSTANT_BLOCK_DIM] = request->block.x,
        [CONSTANT_BLOCK_DIM + 1] = request->block.y,
        [CONSTANT_BLOCK_DIM + 2] = request->block.z,
        [CONSTANT_GRID_DIM] = request->grid.x,
        [CONSTANT_GRID_DIM + 1] = request->grid.y,
        [CONSTANT_GRID_DIM + 2] = request->grid.z,
        [CONSTANT_DYNAMIC_SHARED] = request->dynamic_shared,
        [CONSTANT_TOTAL_SHARED] = kernel->info.shared_size + request->dynamic_shared,
        [CONSTANT_GRID_ID] = (uint32_t)slot->grid_id,
        [CONSTANT_GRID_ID + 1] = (uint32_t)(slot->grid_id >> 32),
        [CONSTANT_WORKSPACE_HIGH] = (uint32_t)(workspace >> 32),
        [CONSTANT_WORKSPACE_LOW] = (uint32_t)workspace,
    };
    for (int row = 0; row < CONSTANT_LAUNCH_ROWS; row++)
        set_constant(&kernel->constants[row], words[row]);
    memset(slot->workspace, 0, sizeof slot->workspace);
}

static void fill_arguments(Machine *machine, LaunchSlot *slot, MachineKernel *kernel,
                           const MachineLaunch *request)
{
    size_t size = kernel->function->parameter_size;
    if (size)
        memcpy(slot->arguments, request->arguments, size);
    ranges_find(&machine->ranges, slot->arguments_address)->size = size;
    for (size_t i = 0; i < kernel->argument_words.count; i++) {
        ArgumentWord wanted = kernel->argument_words.items[i];
        uint32_t word = 0;
        if (wanted.offset < size)
            memcpy(&word, slot->arguments + wanted.offset, sizeof word);
        set_constant(&kernel->constants[wanted.row], word);
    }
}

/* Gives the background slot of that number, and replaces *kernel with that slot's copy of it. */
static bool prepare_background(Machine *machine, unsigned number, LaunchSlot **slot,
                               MachineKernel **kernel, Error *err)
{
    if (!machine->backgrounds[number]) {
        LaunchSlot *fresh = aligned_zeros(sizeof *fresh);
        if (!fresh)
            return FAIL_NO_MEMORY(err);
        if (!slot_init(machine, fresh, 1 + number, err)) {
            free(fresh);
            return false;
        }
        machine->backgrounds[number] = fresh;
    }
    *slot = machine->backgrounds[number];
    MachineKernel **copy = &(*kernel)->background_copies[number];
    if (!*copy)
        *copy = kernel_build((*kernel)->code, (*kernel)->function, (*slot)->arguments_address, err);
    *kernel = *copy;
    return *copy != NULL;
}

bool machine_launch(Machine *machine, const MachineLaunch *request, MachineAccess *access,
                    Error *err)
{
    MachineKernel *kernel = request->kernel;
    *access = (MachineAccess){ 0 };
    if (request->argument_size < kernel->function->parameter_size)
        return FAIL(err, ERROR_INVALID,
                    "the kernel takes %zu bytes of arguments, and was given %zu",
                    (size_t)kernel->function->parameter_size, request->argument_size);
    LaunchSlot *slot = &machine->foreground;
    if (request->background &&
        !prepare_background(machine, request->background->number, &slot, &kernel, err))
        return false;
    slot->grid_id++;
    fill_thread_rows(slot, request->block);
    fill_launch_rows(slot, kernel, request);
    fill_arguments(machine, slot, kernel, request);
    SharedVariable *dynamic = &kernel->shared.items[0];
    dynamic->size = request->dynamic_shared;

    Launch launch = { .machine = machine,
                      .slot = slot,
                      .background = request->background,
                      .kernel = kernel,
                      .grid = request->grid,
                      .block = request->block,
                      .chosen_blocks = request->blocks,
                      .block_count =
                          request->blocks ? request->block_count : dim3_total(request->grid),
                      .thread_count = (uint32_t)dim3_total(request->block),
                      .shared_size = dynamic->offset + dynamic->size,
                      .cooperative = request->cooperative,
                      .may_run_in_lockstep = !request->observer && !request->footprint,
                      .observer = request->observer,
                      .observer_state = request->observer_state,
                      .start_time = os_nanoseconds(),
                      .err = err,
                      .access = access,
                      .failed_block = NO_BLOCK };
    if (kernel->code->mode == CODE_PLAIN || kernel->code->mode == CODE_OBSERVED)
        return workers_run(&launch);
    if (!check_begin(&launch, request))
        return FAIL_NO_MEMORY(err);
    bool ok = workers_run(&launch);
    check_end(&launch, ok ? request->footprint : NULL);
    return ok;
}
