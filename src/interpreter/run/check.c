/* Finds reads of unwritten memory.
 *
 * Correct code makes such reads: it copies a struct's padding, or loads a value that it then leaves
 * unused. So a read only taints the value, and the taint follows it through registers and memory.
 * The read is reported if the value decides a branch or an address, is printed, or is stored in
 * global memory. The report waits for the end of the block, because a missing barrier first shows
 * as such a read, and is better reported as the race that follows. */
#include "interpreter/run/check.h"

#include "interpreter/run/fault.h"
#include "interpreter/run/handlers.h"
#include "interpreter/vector/vector.h"

#define TAINT_IS_LOCAL (1U << 31)

enum { MAX_REMEMBERED_READS = 1 << 18 };

bool check_start_block(Block *block)
{
    if (!block->checker &&
        !(block->checker = (Checker *)rows_alloc(divide_up(sizeof(Checker), sizeof(Row)))))
        return false;
    Checker *checker = block->checker;
    size_t size = block->worker->launch->shared_size;
    if (!LIST_RESERVE(checker->shared, size))
        return false;
    memset(checker, 0, offsetof(Checker, reads));
    checker->reads.count = 0;
    for (size_t i = 0; i < size; i++)
        checker->shared.items[i] = (SharedByte){ .taint = TAINT_UNREAD };
    memset(block->worker->scratch_taints, 0, block->worker->scratch_rows * sizeof(Row));
    return true;
}

void check_free(Checker *checker)
{
    if (!checker)
        return;
    LIST_FREE(checker->reads);
    LIST_FREE(checker->shared);
    free(checker);
}

/* The read is also the likely cause of any other fault that came after it. */
void check_end_block(Block *block)
{
    const Checker *checker = block->checker;
    Worker *worker = block->worker;
    if (!checker->misused || checker->has_raced)
        return;
    Culprit culprit = checker->misused & ~TAINT_IS_LOCAL;
    const UnwrittenRead *read = NULL;
    for (size_t i = 0; i < checker->reads.count && !read; i++)
        if (checker->reads.items[i].culprit == checker->misused)
            read = &checker->reads.items[i];
    Place place = read ? nonlocal_place_of(block, read->address) : (Place){ .space = PTX_LOCAL };
    if (read || checker->misused & TAINT_IS_LOCAL)
        error_set(&worker->error, ERROR_FAULT, "read of unwritten %s memory",
                  fault_space_name(place.space));
    else
        error_set(&worker->error, ERROR_FAULT, "read of unwritten memory");
    fault_at(block, culprit_op(worker->launch->kernel, culprit), culprit_thread(culprit));
    if (read)
        fault_append_place(worker, &place, read->type);
}

static void note_misuse(Warp *warp, uint32_t taint)
{
    Checker *checker = warp->block->checker;
    if (!checker->misused)
        checker->misused = taint;
}

/* NULL for the banks that cannot be tainted. */
static Row *taints_of(const Warp *warp, const Op *op, int operand)
{
    const Row *rows = operand_rows(warp, op, operand);
    if (op->banks[operand] == BANK_SCRATCH)
        return warp->worker->scratch_taints + (rows - warp->worker->scratch);
    return op->banks[operand] > BANK_SCRATCH ? warp->taints + (rows - warp->stack) : NULL;
}

static uint32_t read_local_taint(const Warp *warp, const Op *op, uint32_t lane, uint32_t taint)
{
    return taint == TAINT_UNREAD ? culprit_of(warp, op, lane) | TAINT_IS_LOCAL : taint;
}

static uint32_t row_taint(const Warp *warp, const Op *op, int operand, unsigned row, uint32_t lane)
{
    const Row *taints = taints_of(warp, op, operand);
    return taints ? read_local_taint(warp, op, lane, taints[row].lanes[lane]) : 0;
}

static uint32_t either(uint32_t first, uint32_t second)
{
    return first ? first : second;
}

static uint32_t operand_taint(const Warp *warp, const Op *op, int operand, uint32_t lane)
{
    uint32_t taint = 0;
    for (unsigned row = 0; row < op->rows[operand]; row++)
        taint = either(taint, row_taint(warp, op, operand, row, lane));
    return taint;
}

/* A source does not matter where the others settle the result without it. */
static uint32_t result_taint(const Warp *warp, const Op *op, unsigned row, uint32_t lane)
{
    uint32_t a = operand_taint(warp, op, SOURCE_A, lane),
             b = operand_taint(warp, op, SOURCE_B, lane);
    uint32_t c = operand_taint(warp, op, SOURCE_C, lane);
    switch (op->code) {
    case OP_MOVE64:
        return row_taint(warp, op, SOURCE_A, row, lane);
    case OP_JOIN:
        return row ? b : a;
    case OP_INSERT:
        return a ? b : 0;
    case OP_SELECT:
    case OP_SELECT64: {
        uint64_t mask = read_lane(warp, op, SOURCE_C, lane);
        return either(c, either(mask ? a : 0, mask != UINT32_MAX ? b : 0));
    }
    case OP_AND:
    case OP_OR: {
        uint64_t decisive = op->code == OP_AND ? 0 : UINT32_MAX;
        bool is_settled = (!a && read_lane(warp, op, SOURCE_A, lane) == decisive) ||
                          (!b && read_lane(warp, op, SOURCE_B, lane) == decisive);
        return is_settled ? 0 : either(a, b);
    }
    default:
        return either(a, either(b, c));
    }
}

static uint32_t tainted_lanes(const Warp *warp, const Op *op, int operand)
{
    const Row *taints = taints_of(warp, op, operand);
    uint32_t lanes = 0;
    for (unsigned row = 0; taints && row < op->rows[operand]; row++)
        lanes |= ~row_lanes_equal(&taints[row], 0);
    return lanes & warp->active;
}

static void pass_taints_on(Warp *warp, const Op *op)
{
    Row *taints = taints_of(warp, op, RESULT);
    uint32_t lanes = 0;
    for (int i = SOURCE_A; i < OPERAND_COUNT && op->code < OP_BRANCH_IF; i++)
        lanes |= tainted_lanes(warp, op, i);
    FOR_EACH_BIT (lane, lanes) {
        uint32_t first = result_taint(warp, op, 0, lane);
        if (op->rows[RESULT] > 1)
            taints[1].lanes[lane] = result_taint(warp, op, 1, lane);
        taints[0].lanes[lane] = first;
    }
    for (unsigned row = 0; row < op->rows[RESULT]; row++)
        row_fill_lanes(&taints[row], 0, warp->active & ~lanes);
}

void check_operation(Warp *warp, const Op *op)
{
    bool steers =
        op->access.size || op->code == OP_CALL || operation_info[op->code].flow == FLOW_BRANCHES;
    uint32_t lanes = steers ? tainted_lanes(warp, op, SOURCE_A) : 0;
    if (lanes)
        note_misuse(warp, operand_taint(warp, op, SOURCE_A, first_lane(lanes)));
    if (op->code == OP_COLLECTIVE) {
        FOR_EACH_BIT (lane, warp->active)
            warp->taints[WARP_OFFER].lanes[lane] = warp->taints[WARP_ANSWER].lanes[lane] =
                operand_taint(warp, op, SOURCE_A, lane);
    } else if (op->code == OP_BARRIER) {
        row_fill_lanes(&warp->taints[WARP_ANSWER], 0, warp->active);
    } else if (op->rows[RESULT]) {
        pass_taints_on(warp, op);
    }
}

/* a: the first row of a local variable. The immediate is how many it has. */
const Op *run_forget(Warp *warp, const Op *op)
{
    Row *taints = taints_of(warp, op, SOURCE_A);
    for (int64_t row = 0; row < op->immediate; row++)
        row_fill_lanes(&taints[row], TAINT_UNREAD, warp->active);
    return op + 1;
}

/* Up to a word of memory that one lane reads or writes. */
typedef struct {
    Warp *warp;
    const Op *op;
    uint32_t lane;
    Place place;
    uint32_t size;
} Piece;

static uint32_t *local_taint(const Piece *piece)
{
    size_t offset = (size_t)(place_host(&piece->place) - (char *)piece->warp->stack);
    return (uint32_t *)((char *)piece->warp->taints + offset / 4 * 4);
}

static uint8_t *global_flags(const Place *place)
{
    return place->range && place->range->unwritten ? place->range->unwritten + place->offset : NULL;
}

static uint32_t remember_read(const Piece *piece)
{
    Checker *checker = piece->warp->block->checker;
    PtxType type = piece->op->access.type ? piece->op->access.type : PTX_B8;
    UnwrittenRead read = { culprit_of(piece->warp, piece->op, piece->lane), type,
                           piece->place.address };
    /* Without the record, the report only lacks the variable's name. */
    if (!checker->misused && checker->reads.count < MAX_REMEMBERED_READS)
        (void)LIST_PUSH(checker->reads, read);
    return read.culprit;
}

/* A word with any written byte counts as written: the others may be padding. */
static uint32_t load_taint(const Piece *piece)
{
    const Place *place = &piece->place;
    if (place->space == PTX_LOCAL)
        return read_local_taint(piece->warp, piece->op, piece->lane, *local_taint(piece));
    if (place->space != PTX_SHARED) {
        const uint8_t *flags = global_flags(place);
        return flags && !memchr(flags, false, piece->size) ? remember_read(piece) : 0;
    }
    const SharedByte *bytes = shared_bytes(piece->warp->block, place);
    for (uint32_t i = 0; i < piece->size; i++)
        if (!bytes[i].taint)
            return 0;
    return bytes->taint == TAINT_UNREAD ? remember_read(piece) : bytes->taint;
}

static void store_taint(const Piece *piece, uint32_t taint)
{
    const Place *place = &piece->place;
    if (place->space == PTX_LOCAL) {
        uint32_t *word = local_taint(piece);
        *word = piece->size < 4 && !*word ? 0 : taint;
    } else if (place->space == PTX_SHARED) {
        for (uint32_t i = 0; i < piece->size; i++)
            shared_bytes(piece->warp->block, place)[i].taint = taint;
    } else {
        if (!(piece->op->access.flags & ACCESS_COPY_PART))
            note_misuse(piece->warp, taint);
        if (global_flags(place))
            memset(global_flags(place), taint != 0, piece->size);
    }
}

bool check_access(Warp *warp, const Op *op, uint32_t lane, const Place *place)
{
    if (!race_access(warp, op, lane, place))
        return false;
    Piece piece = { warp, op, lane, *place, MIN(op->access.size, 4) };
    for (unsigned row = 0; 4 * row < op->access.size; row++) {
        uint32_t loaded = op->code == OP_STORE ? 0 : load_taint(&piece);
        uint32_t stored = op->code == OP_LOAD ? 0 : row_taint(warp, op, SOURCE_B, row, lane);
        if (op->code != OP_STORE)
            taints_of(warp, op, RESULT)[row].lanes[lane] = loaded;
        bool replaces = op->code == OP_STORE || op->access.combiner == COMBINE_EXCHANGE;
        if (op->code != OP_LOAD)
            store_taint(&piece, replaces ? stored : either(loaded, stored));
        piece.place.offset += 4;
        piece.place.address += 4;
    }
    return true;
}

void check_use_of_memory(Warp *warp, const Op *op, uint32_t lane, const Place *place)
{
    note_misuse(warp, load_taint(&(Piece){ warp, op, lane, *place, 1 }));
}
