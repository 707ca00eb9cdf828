/* Translates barriers, fences, and the instructions by which a warp's lanes exchange values. */
#include "interpreter/translate/translator.h"

/* Where a collective or a counting barrier leaves its results. */
static const IrValue answer = { .bank = BANK_WARP, .row = WARP_ANSWER, .rows = 1 };
static const IrValue asked = { .bank = BANK_WARP, .row = WARP_ASKED, .rows = 1 };

/* `members` is the index of the operand that holds the mask of participating lanes. */
static void collective(Translator *t, CollectiveKind kind, IrValue offer, IrValue detail,
                       size_t members)
{
    EMIT_WITH(t, OP_COLLECTIVE, kind, offer, detail, source(t, members, PTX_B32));
}

static IrValue is_unanimous(Translator *t)
{
    return EMIT(t, OP_EQUAL, answer, asked);
}

static IrValue is_any(Translator *t)
{
    return compare_integers(t, "ne", answer, word(t, 0), false);
}

/* bar.sync a{, b}; bar.arrive a, b; bar.red.op d, a{, b}, c; bar.warp.sync members */
static void translate_barrier(Translator *t, UNUSED int variant)
{
    take(t, "cta");
    bool is_aligned = take(t, "aligned") || bytes_are(t->mnemonic, "bar");
    bool is_warp = take(t, "warp");
    BarrierKind kind = (BarrierKind)require_choice(t, "sync arrive red");
    IrValue zero = word(t, 0);
    if (is_warp) {
        collective(t, COLLECTIVE_SYNC, zero, zero, 0);
        return;
    }
    bool votes = kind == BARRIER_COUNT_VOTES;
    bool has_count = t->instruction->operand_count == (votes ? 4 : 2);
    IrValue id = source(t, votes, PTX_U32);
    IrValue count = has_count ? source(t, votes + 1, PTX_U32) : zero;
    bool is_plain = kind == BARRIER_SYNC && !has_count && id.is_literal && !literal_bits(t, id) &&
                    t->mode != CODE_CHECKED;
    if (is_aligned && t->mode == CODE_CHECKED)
        emit_bare(t, OP_SAME_BARRIER, 0);
    EMIT_WITH(t, is_plain ? OP_SYNC_THREADS : OP_BARRIER, kind, id, count,
              votes ? source(t, 2 + has_count, PTX_PRED) : zero);
    if (!votes)
        return;
    enum { POPC, AND, OR } operation = require_choice(t, "popc and or");
    IrValue vote = operation == POPC ? answer : operation == AND ? is_unanimous(t) : is_any(t);
    result(t, vote, PTX_B32);
}

/* shfl.sync.mode d|p, a, b, c, members. The low bits of c limit the source lane, and its second
 * byte is the mask that splits the warp into segments. */
static void translate_shfl(Translator *t, UNUSED int variant)
{
    require_choice(t, "sync");
    enum { UP, DOWN, BUTTERFLY, INDEX } mode = require_choice(t, "up down bfly idx");
    IrValue lane = bank_rows(BANK_THREAD, THREAD_LANE, 1);
    IrValue b = extract(t, source(t, 2, PTX_B32), 0, 5, false), c = source(t, 3, PTX_B32);
    IrValue segment = extract(t, c, 8, 5, false);
    IrValue bound = choose_value(t, lane, extract(t, c, 0, 5, false), segment);
    static const Opcode offsets[] = { [UP] = OP_SUB, [DOWN] = OP_ADD, [BUTTERFLY] = OP_XOR };
    IrValue wanted =
        mode == INDEX ? choose_value(t, lane, b, segment) : EMIT(t, offsets[mode], lane, b);
    IrValue in_range = compare_integers(t, mode == UP ? "ge" : "le", wanted, bound, true);
    collective(t, COLLECTIVE_SHUFFLE, source(t, 1, PTX_B32),
               choose_value(t, wanted, lane, in_range), 4);
    result(t, answer, PTX_B32);
    write_operand(t, item(operand(t, 0), 1), in_range, PTX_PRED);
}

static void translate_vote(Translator *t, UNUSED int variant)
{
    require_choice(t, "sync");
    enum { BALLOT, ALL, ANY, UNIFORM } mode = require_choice(t, "ballot all any uni");
    collective(t, COLLECTIVE_BALLOT, source(t, 1, PTX_PRED), word(t, 0), 2);
    IrValue vote = mode == BALLOT ? answer : mode == ANY ? is_any(t) : is_unanimous(t);
    if (mode == UNIFORM)
        vote = EMIT(t, OP_OR, vote, invert(t, is_any(t)));
    result(t, vote, PTX_B32);
}

static void translate_match(Translator *t, UNUSED int variant)
{
    require_choice(t, "sync");
    bool all = require_choice(t, "any all");
    IrValue offer = widen(t, source(t, 1, t->types[0]), false);
    collective(t, COLLECTIVE_MATCH, low(offer), high(offer), 2);
    result(t, all ? EMIT(t, OP_AND, answer, is_unanimous(t)) : answer, PTX_B32);
    if (all)
        write_operand(t, item(operand(t, 0), 1), is_unanimous(t), PTX_PRED);
}

static void translate_redux(Translator *t, UNUSED int variant)
{
    require_choice(t, "sync");
    unsupported_if(t, !is_integer(t->types[0]) || bits_of(t->types[0]) != 32);
    Combiner combiner = (Combiner)require_choice(t, "add min max and or xor");
    collective(t, COLLECTIVE_REDUCE, source(t, 1, PTX_B32),
               word(t, REDUCTION(combiner, t->types[0])), 2);
    result(t, answer, PTX_B32);
}

static void translate_activemask(Translator *t, UNUSED int variant)
{
    result(t, emit(t, (IrStep){ .code = OP_ACTIVE_MASK }), PTX_B32);
}

static void translate_fence(Translator *t, UNUSED int variant)
{
    take_choice(t, "sc acq_rel acquire release");
    bool is_wide = require_choice(t, take(t, "proxy") ? "alias" : "cta gl gpu sys") > 0;
    t->kernel->has_device_fence |= is_wide;
    emit_bare(t, OP_FENCE, is_wide ? FENCE_DEVICE : FENCE_BLOCK);
}

const InstructionRule sync_rules[] = {
    { "bar", translate_barrier, 0 },  { "barrier", translate_barrier, 0 },
    { "shfl", translate_shfl, 0 },    { "vote", translate_vote, 0 },
    { "match", translate_match, 0 },  { "redux", translate_redux, 0 },
    { "membar", translate_fence, 0 }, { "activemask", translate_activemask, 0 },
    { "fence", translate_fence, 0 },  { NULL, NULL, 0 },
};
