/* Finds reads of unwritten memory.
 *
 * Correct code makes such reads: it copies a struct's padding, sets one bit-field of a word, or
 * loads a value that it leaves unused. So a read only taints the bits that it gets, and the taint
 * follows them through registers (taint.c) and memory. The read is reported if the value decides a
 * branch or an address, is printed, or is stored in global memory. The report waits for the end of
 * the block, because a missing barrier first shows as such a read, and is better reported as the
 * race that follows. */
#include "interpreter/check/check.h"
#include "interpreter/run/fault.h"

#include <stdio.h>

enum { MAX_REMEMBERED_READS = 1 << 18 };

/* An unwritten read replaces any later fault other than a race, because it is the likely cause. */
void unwritten_report(ThreadBlock *block)
{
    const Checker *checker = checker_of(block);
    LaunchWorker *worker = block->worker;
    if (!checker->misused || checker->has_raced)
        return;
    Culprit culprit = checker->misused & ~ORIGIN_IS_LOCAL;
    const UnwrittenRead *read = NULL;
    for (size_t i = 0; i < checker->reads.count && !read; i++)
        if (checker->reads.items[i].culprit == checker->misused)
            read = &checker->reads.items[i];
    MemoryPlace place =
        read ? nonlocal_place_of(block, read->address) : (MemoryPlace){ .space = PTX_LOCAL };
    char what[64] = "read of unwritten memory";
    if (read || checker->misused & ORIGIN_IS_LOCAL)
        snprintf(what, sizeof what, "read of unwritten %s memory", fault_space_name(place.space));
    fault_at(block, culprit_op(worker->launch->kernel, culprit), culprit_thread(culprit), what);
    if (read)
        fault_append_place(worker, &place, read->type);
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

static uint8_t *global_bits(const MemoryPlace *place)
{
    return place->range && place->range->unwritten ? place->range->unwritten + place->offset : NULL;
}

static Culprit remember_read(const AccessPiece *piece)
{
    Checker *checker = checker_of(piece->warp->block);
    PtxType type = piece->op->access.type ? piece->op->access.type : PTX_B8;
    UnwrittenRead read = { culprit_of(piece->warp, piece->op, piece->lane), type,
                           piece->place.address };
    if (checker->misused)
        return read.culprit;
    /* A read that has been forgotten is reported without the variable's name. */
    if (checker->reads.count == MAX_REMEMBERED_READS)
        checker->reads.count /= 2;
    (void)LIST_PUSH(checker->reads, read);
    return read.culprit;
}

static Taint load_taint(const AccessPiece *piece)
{
    const MemoryPlace *place = &piece->place;
    Taint taint = { 0 };
    if (place->space == PTX_LOCAL) {
        uint32_t first_bit;
        taint = taint_read(piece->warp, piece->op, local_taints(piece, &first_bit), piece->lane);
        taint.bits = taint.bits >> first_bit & all_bits(piece);
    } else if (place->space == PTX_SHARED) {
        const SharedByte *bytes = shared_bytes(piece->warp->block, place);
        for (uint32_t i = 0; i < piece->size; i++)
            if (bytes[i].tainted_bits)
                taint = (Taint){ taint.bits | (uint32_t)bytes[i].tainted_bits << 8 * i,
                                 bytes[i].origin };
    } else if (global_bits(place)) {
        memcpy(&taint.bits, global_bits(place), piece->size);
    }
    if (taint.bits && !taint.origin)
        taint.origin = remember_read(piece);
    return taint;
}

/* Whether the store writes back a word that was just read, with only some of its bits set. */
static bool sets_a_bit_field(const AccessPiece *piece, Taint taint)
{
    enum { RECENT_READS = 4 * LANES };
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
        SharedByte *bytes = shared_bytes(piece->warp->block, place);
        for (uint32_t i = 0; i < piece->size; i++) {
            bytes[i].tainted_bits = (uint8_t)(taint.bits >> 8 * i);
            bytes[i].origin = taint.origin;
        }
    } else {
        /* A word whose first byte is written may be a small struct and its padding. */
        if (taint.bits & UINT8_MAX && !(piece->op->access.flags & ACCESS_COPY_PART) &&
            !sets_a_bit_field(piece, taint))
            taint_note_use(piece->warp, taint);
        if (global_bits(place))
            memcpy(global_bits(place), &taint.bits, piece->size);
    }
}

static void follow_piece(const AccessPiece *piece, unsigned row)
{
    const Op *op = piece->op;
    Taint loaded = { 0 };
    if (op->code != OP_STORE) {
        loaded = load_taint(piece);
        taint_write(&taints_of(piece->warp, op, RESULT)[row], piece->lane, loaded);
    }
    if (op->code == OP_LOAD)
        return;
    const Taints *data = taints_of(piece->warp, op, SOURCE_B);
    if (loaded.bits && op->access.combiner != COMBINE_EXCHANGE)
        store_taint(piece, (Taint){ UINT32_MAX, loaded.origin });
    else
        store_taint(piece, taint_read(piece->warp, op, data ? &data[row] : NULL, piece->lane));
}

void unwritten_access(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                      uint32_t size)
{
    AccessPiece piece = { warp, op, lane, *place, MIN(size, 4) };
    for (unsigned row = 0; 4 * row < size; row++) {
        if (op->code == OP_PRINT || op->code == OP_ASSERT)
            taint_note_use(warp, load_taint(&piece));
        else
            follow_piece(&piece, row);
        piece.place.offset += 4;
        piece.place.address += 4;
    }
}
