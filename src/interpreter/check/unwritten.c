/* Finds reads of unwritten memory.
 *
 * Correct code makes such reads: it copies a struct's padding, sets one bit-field of a word, or
 * loads a value that it leaves unused. So a read only taints the bits that it gets, and the taint
 * follows them through registers (taint.c) and memory. The read is reported if the value decides a
 * branch or an address, is printed, or is stored in global memory. The report waits for the end of
 * the block, because a missing barrier first shows as such a read, and is better reported as the
 * race that follows.
 *
 * An unset variable, and a shuffle from a lane that takes no part, give tainted values too. Those,
 * and unwritten local memory, stop the block as soon as they are used. */
#include "interpreter/check/check.h"
#include "interpreter/debug_info.h"
#include "interpreter/run/fault.h"
#include "interpreter/simd.h"

#include <stdio.h>

enum { MAX_REMEMBERED_READS = 1 << 18 };

static const UnwrittenRead *find_read(const Checker *checker, Origin origin)
{
    for (size_t i = 0; i < checker->reads.count; i++)
        if (checker->reads.items[i].origin == origin)
            return &checker->reads.items[i];
    return NULL;
}

static const PtxFunction *function_of(const MachineKernel *kernel, const Op *op)
{
    const PtxModule *module = &kernel->code->module;
    const PtxFunction *function = kernel->function;
    for (size_t i = 0; i < module->functions.count; i++)
        if (kernel->function_starts[i] > kernel->function_starts[function->index] &&
            kernel->function_starts[i] <= op - kernel->ops.items)
            function = module->functions.items[i];
    return function;
}

static void append_variable(LaunchWorker *worker, const UnwrittenRead *read)
{
    const MachineKernel *kernel = worker->launch->kernel;
    size_t number = read->unread / MACHINE_MAX_BLOCK_THREADS, row = culprit_thread(read->unread);
    if (!number || number > kernel->ops.count || row == UNKNOWN_ROW)
        return;
    const Op *op = culprit_op(kernel, read->unread);
    const PtxFunction *function = function_of(kernel, op);
    debug_append_variable(
        &worker->error,
        op->code == OP_UNSET
            ? debug_variable_from_register(kernel, function, (uint32_t)op->immediate)
            : debug_variable_in_depot(kernel->code, function, 4 * row + read->detail));
}

static void append_absent_lane(LaunchWorker *worker, const UnwrittenRead *read)
{
    uint32_t lane = read->unread % LANES, mask = read->detail;
    uint32_t thread = culprit_thread(origin_culprit(read->origin)) / LANES * LANES + lane;
    error_append(
        &worker->error,
        ": with the mask 0x%08x it reads lane %u, which %s, and the undefined value is used", mask,
        lane,
        thread >= worker->launch->thread_count ? "is past the end of the block"
        : mask >> lane & 1                     ? "has exited"
                                               : "is not in the mask");
}

/* An unwritten read replaces any later fault other than a race, because it is the likely cause. */
void unwritten_report(ThreadBlock *block)
{
    static const char *const causes[] = {
        [ORIGIN_LOCAL] = "read of unwritten local memory",
        [ORIGIN_MEMORY] = "read of unwritten memory",
        [ORIGIN_UNSET] = "use of a variable that has not been set",
        [ORIGIN_ABSENT_LANE] = "shuffle from an absent lane",
    };
    const Checker *checker = checker_of(block);
    LaunchWorker *worker = block->worker;
    if (!checker->misused || checker->has_raced)
        return;
    Culprit culprit = origin_culprit(checker->misused);
    const UnwrittenRead *read = find_read(checker, checker->misused);
    OriginKind kind = origin_kind(checker->misused);
    bool has_place = read && kind == ORIGIN_MEMORY;
    MemoryPlace place = has_place ? nonlocal_place_of(block, read->address) : (MemoryPlace){ 0 };
    char what[64];
    snprintf(what, sizeof what, "read of unwritten %s memory", fault_space_name(place.space));
    fault_at(block, culprit_op(worker->launch->kernel, culprit), culprit_thread(culprit),
             has_place ? what : causes[kind]);
    if (has_place) {
        const LaunchCheck *check = worker->launch->observer_state;
        fault_append_place(worker, &place, read->type);
        views_narrow(&check->views, &worker->access);
    } else if (read && kind == ORIGIN_ABSENT_LANE) {
        append_absent_lane(worker, read);
    } else if (read) {
        append_variable(worker, read);
    }
}

void unwritten_remember(const Warp *warp, UnwrittenRead read)
{
    Checker *checker = checker_of(warp->block);
    if (checker->misused || launch_check(warp)->is_built_in)
        return;
    /* A read that has been forgotten is reported without the variable's name. */
    if (checker->reads.count == MAX_REMEMBERED_READS)
        checker->reads.count /= 2;
    (void)LIST_PUSH(checker->reads, read);
}

/* Up to a word of memory that one lane reads or writes. */
typedef struct {
    Warp *warp;
    const Op *op;
    uint32_t lane;
    MemoryPlace place;
    uint32_t size;
} AccessPiece;

static uint32_t all_bits(const AccessPiece *piece)
{
    return UINT32_MAX >> (32 - 8 * piece->size);
}

/* The row that holds a local piece, and the bit at which the piece starts. */
static Taints *local_taints(const AccessPiece *piece, uint32_t *first_bit)
{
    size_t offset = (size_t)(place_host(&piece->place) - (char *)piece->warp->stack);
    *first_bit = 8 * (offset % 4);
    return stack_taints(piece->warp, offset / sizeof(LaneRow));
}

static size_t shared_offset(const AccessPiece *piece)
{
    return (size_t)(place_host(&piece->place) - piece->warp->block->shared);
}

static Origin remember_read(const AccessPiece *piece)
{
    UnwrittenRead read = { .origin = origin_of(ORIGIN_MEMORY,
                                               culprit_of(piece->warp, piece->op, piece->lane)),
                           .type = piece->op->access.type ? piece->op->access.type : PTX_B8,
                           .address = piece->place.address };
    unwritten_remember(piece->warp, read);
    return read.origin;
}

static Taint load_taint(const AccessPiece *piece)
{
    const MemoryPlace *place = &piece->place;
    Taint taint = { 0 };
    if (place->space == PTX_LOCAL) {
        uint32_t first_bit;
        const Taints *word = local_taints(piece, &first_bit);
        taint.bits = word->bits.lanes[piece->lane] >> first_bit & all_bits(piece);
        if (taint.bits)
            taint.origin = taint_read_at(piece->warp, piece->op, word, piece->lane,
                                         (first_bit + first_lane(taint.bits)) / 8)
                               .origin;
    } else if (place->space == PTX_SHARED) {
        const Checker *checker = checker_of(piece->warp->block);
        memcpy(&taint.bits, &checker->shared_taints.items[shared_offset(piece)], piece->size);
        taint.origin = checker->shared_origins.items[shared_offset(piece) / 4];
    } else if (place->range) {
        taint.bits = written_missing_bits(place->range->written, place_host(place), piece->size);
    }
    if (taint.bits && !taint.origin)
        taint.origin = remember_read(piece);
    return taint;
}

/* Whether the store writes back a word that was just read, with only some of its bits set. */
static bool sets_a_bit_field(const AccessPiece *piece, Taint taint)
{
    enum { RECENT_READS = 16 * LANES };
    const Checker *checker = checker_of(piece->warp->block);
    size_t count = taint.bits == all_bits(piece) ? 0 : checker->reads.count;
    for (size_t i = count - MIN(count, RECENT_READS); i < count; i++)
        if (checker->reads.items[i].address == piece->place.address)
            return true;
    return false;
}

static void store_taint(const AccessPiece *piece, Taint taint)
{
    const MemoryPlace *place = &piece->place;
    taint.bits &= all_bits(piece);
    if (place->space == PTX_LOCAL) {
        uint32_t first_bit;
        Taints *word = local_taints(piece, &first_bit);
        word->bits.lanes[piece->lane] &= ~(all_bits(piece) << first_bit);
        word->bits.lanes[piece->lane] |= taint.bits << first_bit;
        if (taint.bits)
            word->origins.lanes[piece->lane] = taint.origin;
    } else if (place->space == PTX_SHARED) {
        Checker *checker = checker_of(piece->warp->block);
        memcpy(&checker->shared_taints.items[shared_offset(piece)], &taint.bits, piece->size);
        if (taint.bits)
            checker->shared_origins.items[shared_offset(piece) / 4] = taint.origin;
    } else {
        /* A word whose first byte is written may be a small struct and its padding. */
        if (taint.bits & UINT8_MAX && !(piece->op->access.flags & ACCESS_COPY_PART) &&
            !sets_a_bit_field(piece, taint))
            taint_note_use(piece->warp, taint);
        written_set_missing_bits(place->range->written, place_host(place), piece->size, taint.bits);
    }
}

/* `position` is that of the piece within the lane's whole access, in bytes. */
static void follow_piece(const AccessPiece *piece, unsigned position)
{
    const Op *op = piece->op;
    unsigned row = position / 4, shift = position % 4 * 8;
    Taint loaded = { 0 };
    if (op->code != OP_STORE)
        loaded = load_taint(piece);
    Taints *result = taints_of(piece->warp, op, RESULT);
    if (result && loaded.bits)
        taint_write(
            &result[row], piece->lane,
            (Taint){ result[row].bits.lanes[piece->lane] | loaded.bits << shift, loaded.origin });
    if (op->code == OP_LOAD)
        return;
    const Taints *data = taints_of(piece->warp, op, SOURCE_B);
    Taint stored = taint_read(piece->warp, op, data ? &data[row] : NULL, piece->lane);
    if (loaded.bits && op->access.combiner != COMBINE_EXCHANGE)
        store_taint(piece, (Taint){ UINT32_MAX, loaded.origin });
    else
        store_taint(piece, (Taint){ stored.bits >> shift, stored.origin });
}

static void follow_lane(AccessPiece piece, uint32_t size, bool prints)
{
    for (unsigned position = 0; position < size; position += piece.size) {
        if (prints)
            taint_note_use(piece.warp, load_taint(&piece));
        else
            follow_piece(&piece, position);
        piece.place.offset += piece.size;
        piece.place.address += piece.size;
    }
}

void unwritten_print(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                     uint32_t size)
{
    follow_lane((AccessPiece){ warp, op, lane, *place, MIN(size, 4) }, size, true);
}

bool group_is_written(const AccessGroup *group, uint32_t size)
{
    const WrittenMap *map = group->place.range->written;
    if (written_is_complete(map))
        return true;
    if (group_is_one_run(group, size))
        return written_covers(map, place_host(&group->place), (size_t)LANES * size);
    FOR_EACH_BIT (lane, group->lanes)
        if (!written_covers(map, group->place.base + group_offset(group, lane), size))
            return false;
    return true;
}

void group_set_written(const AccessGroup *group, uint32_t size)
{
    WrittenMap *map = group->place.range->written;
    if (written_is_complete(map))
        return;
    if (group_is_one_run(group, size)) {
        written_set(map, place_host(&group->place), (size_t)LANES * size);
        return;
    }
    FOR_EACH_BIT (lane, group->lanes)
        written_set(map, group->place.base + group_offset(group, lane), size);
}

/* These three try the common case, in which no taint is moved: they either find that the memory
 * is clean, or store clean values. They return false if the lanes need following one by one. */

static ALWAYS_INLINE bool try_shared(uint8_t *taints, const AccessGroup *group, uint32_t size,
                                     bool stores)
{
    uint32_t found = 0;
    FOR_EACH_BIT (lane, group->lanes) {
        uint8_t *first = taints + group_offset(group, lane);
        for (uint32_t i = 0; i < size; i += 4) {
            uint32_t bits = 0;
            if (stores)
                memset(first + i, 0, MIN(size, 4));
            else
                memcpy(&bits, first + i, MIN(size, 4));
            found |= bits;
        }
    }
    return !found;
}

bool unwritten_try_local(const Warp *warp, const Op *op, uint32_t offset)
{
    bool stores = op->code == OP_STORE;
    if (stores && tainted_lanes(warp, op, SOURCE_B))
        return false;
    uint32_t size = op->access.size;
    Vector mask = vector_of(UINT32_MAX >> (32 - 8 * MIN(size, 4)) << offset % 4 * 8);
    for (uint32_t row = 0; 4 * row < size; row++) {
        LaneRow *bits = &stack_taints(warp, offset / 4 + row)->bits;
        if (row_is_all(bits, 0))
            continue;
        FOR_EACH_VECTOR (first) {
            Vector old = vector_load(&bits->lanes[first]);
            if (stores && !warp->inactive)
                vector_store(&bits->lanes[first], old & ~mask);
            else if (stores)
                vector_store_lanes(bits, first, old & ~mask, warp->active);
            else if (vector_signs((Vector)((old & mask) != 0)) << first & warp->active)
                return false;
        }
    }
    return true;
}

static bool try_clean(const AccessPiece *piece, const AccessGroup *group, bool stores)
{
    uint32_t size = piece->op->access.size;
    if (group->place.space == PTX_LOCAL)
        return false;
    if (group->place.space == PTX_SHARED) {
        const ThreadBlock *block = piece->warp->block;
        uint8_t *taints =
            checker_of(block)->shared_taints.items + shared_start(block, &group->place);
        if (size == 4)
            return stores ? try_shared(taints, group, 4, true)
                          : try_shared(taints, group, 4, false);
        return size == 1   ? try_shared(taints, group, 1, stores)
               : size == 2 ? try_shared(taints, group, 2, stores)
                           : try_shared(taints, group, MAX(size, 8), stores);
    }
    if (stores)
        group_set_written(group, size);
    return stores || group_is_written(group, size);
}

void unwritten_access(Warp *warp, const Op *op, const AccessGroup *group)
{
    uint32_t size = op->access.size;
    AccessPiece piece = { warp, op, first_lane(group->lanes), group->place, MIN(size, 4) };
    bool brings_taints = op->code != OP_LOAD && tainted_lanes(warp, op, SOURCE_B) & group->lanes;
    if (place_straddles_rows(&group->place, size))
        piece.size = 1;
    else if (!brings_taints && try_clean(&piece, group, op->code == OP_STORE))
        return;
    FOR_EACH_BIT (lane, group->lanes) {
        piece.lane = lane;
        piece.place = group_place(group, lane);
        follow_lane(piece, size, false);
    }
}
