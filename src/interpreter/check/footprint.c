/* Finds races between two launches or copies that nothing orders. A launch's footprint is the
 * shadow of the global memory that it touched, and a copy's is two spans. */
#include "interpreter/check/check.h"
#include "interpreter/run/fault.h"
#include "interpreter/source.h"

#include <stdio.h>

struct MachineFootprint {
    const MachineKernel *kernel; /* NULL for a copy */
    Dim3 grid, block;
    Shadow shadow;
    ViewList views;
    MachineSpan read, written;
    char caller[128]; /* may be empty */
};

MachineFootprint *footprint_of_launch(const Launch *launch, LaunchCheck *check)
{
    MachineFootprint *footprint = malloc(sizeof *footprint);
    if (!footprint)
        return NULL;
    *footprint = (MachineFootprint){
        .kernel = launch->kernel,
        .grid = launch->grid,
        .block = launch->block,
        .shadow = check->shadow,
        .views = check->views,
    };
    snprintf(footprint->caller, sizeof footprint->caller, "%s", check->caller ? check->caller : "");
    check->shadow = SHADOW_INIT;
    check->views = (ViewList){ 0 };
    return footprint;
}

MachineFootprint *machine_footprint_of_copy(MachineSpan read, MachineSpan written)
{
    MachineFootprint *footprint = malloc(sizeof *footprint);
    if (footprint)
        *footprint = (MachineFootprint){ .shadow = SHADOW_INIT, .read = read, .written = written };
    return footprint;
}

void machine_footprint_free(MachineFootprint *footprint)
{
    if (!footprint)
        return;
    shadow_clear(&footprint->shadow);
    LIST_FREE(footprint->views);
    free(footprint);
}

size_t machine_footprint_bytes(const MachineFootprint *footprint)
{
    return footprint->shadow.bytes;
}

const MachineCode *machine_footprint_code(const MachineFootprint *footprint)
{
    return footprint->kernel ? footprint->kernel->code : NULL;
}

/* What one piece of work did to one byte. */
typedef struct {
    const MachineFootprint *by;
    const ShadowPage *page; /* the one that holds the byte, for a launch */
    enum { UNTOUCHED, READ, WRITTEN } kind;
    Touch touch;
} ByteUse;

static bool is_built_in(const MachineFootprint *footprint)
{
    return footprint->kernel && footprint->kernel->watched_twin;
}

/* Returns what to call the work, or NULL if it is a kernel of the user's. */
static const char *name_unless_users(const MachineFootprint *footprint)
{
    return !footprint->kernel ? "a copy or a fill" : is_built_in(footprint) ? "array maths" : NULL;
}

static void find_use(ByteUse *use, uint64_t address)
{
    const MachineFootprint *by = use->by;
    use->kind = address - by->written.address < by->written.size ? WRITTEN
                : address - by->read.address < by->read.size     ? READ
                                                                 : UNTOUCHED;
    const ShadowPage *page = use->page;
    if (page && is_built_in(by)) {
        size_t byte = address - page->address;
        use->kind = page_is_marked(page, MARK_WRITTEN, byte, 1) ? WRITTEN
                    : page_is_marked(page, MARK_READ, byte, 1)  ? READ
                                                                : UNTOUCHED;
    }
    for (int plane = PLANE_WRITE; page && !use->kind && plane <= PLANE_READ; plane += PLANE_READ) {
        if (!page->planes[plane])
            continue;
        use->touch = page->planes[plane][(address - page->address) >> page->cell_bits];
        if (use->touch.culprit)
            use->kind = plane == PLANE_WRITE ? WRITTEN : READ;
    }
}

static bool uses_race(const ByteUse *a, const ByteUse *b)
{
    return a->kind && b->kind && (a->kind == WRITTEN || b->kind == WRITTEN) &&
           (a->touch.strength != STRENGTH_DEVICE || b->touch.strength != STRENGTH_DEVICE);
}

static void append_thread(Error *err, const ByteUse *use)
{
    const MachineFootprint *by = use->by;
    source_append_site(err, by->kernel, culprit_op(by->kernel, use->touch.culprit)->site);
    error_append(err, ", ");
    describe_thread(err, by->grid, by->block, use->touch.block, culprit_thread(use->touch.culprit));
}

typedef struct {
    const Ranges *ranges;
    uint64_t workspace; /* on a GPU, each launch has its own */
    ByteUse later, earlier;
    MachineAccess *access;
    Error *err;
} Comparison;

/* Returns false. */
static bool report(const Comparison *comparison, const MappedRange *range, uint64_t address)
{
    static const PtxType by_bits[] = { PTX_B8, PTX_B16, PTX_B32, PTX_B64 };
    const ByteUse *later = &comparison->later, *earlier = &comparison->earlier;
    Error *err = comparison->err;
    error_set(err, ERROR_FAULT, "race between streams: %s", later->kind == READ ? "read" : "write");
    if (name_unless_users(later->by))
        error_append(err, " by %s", name_unless_users(later->by));
    else
        append_thread(err, later);
    const ShadowPage *page = later->page ? later->page : earlier->page;
    MemoryPlace place = range_place(range, address);
    describe_place(err, comparison->access, NULL, &place,
                   by_bits[page ? MIN(page->cell_bits, 3) : 0]);
    views_narrow(&later->by->views, comparison->access);
    error_append(err, ", was %s by ", earlier->kind == READ ? "read" : "written");
    if (!name_unless_users(earlier->by)) {
        error_append(err, "kernel ");
        source_append_name(err, earlier->by->kernel->function->name);
        append_thread(err, earlier);
        error_append(err, earlier->by->caller[0] ? ", launched at %s" : ",", earlier->by->caller);
    } else {
        error_append(err, "%s", name_unless_users(earlier->by));
    }
    error_append(err, " on another stream, with no event in between");
    return false;
}

static bool compare_byte(Comparison *comparison, const MappedRange *range, uint64_t address)
{
    find_use(&comparison->later, address);
    find_use(&comparison->earlier, address);
    return !uses_race(&comparison->later, &comparison->earlier) ||
           report(comparison, range, address);
}

static const MappedRange *mapped_range(const Comparison *comparison, uint64_t address)
{
    const MappedRange *range = ranges_find(comparison->ranges, address);
    return range && range->is_mapped ? range : NULL;
}

static bool overlaps(MachineSpan span, const ShadowPage *page)
{
    return span.size && span.address < page->address + page->size &&
           page->address < span.address + span.size;
}

static bool has_writes(const ShadowPage *page)
{
    for (size_t byte = 0; byte < page->size; byte += 32)
        if (*page_marks(page, MARK_WRITTEN, byte))
            return true;
    return page->planes[PLANE_WRITE] != NULL;
}

/* `own` is a launch's, whose page this is. */
static bool compare_page(Comparison *comparison, ByteUse *own, ByteUse *other,
                         const ShadowPage *page)
{
    const MappedRange *range = mapped_range(comparison, page->address);
    if (!range || range->address == comparison->workspace)
        return true;
    own->page = page;
    other->page = shadow_find_page(&other->by->shadow, range, page->address);
    bool may_race = other->page
                        ? has_writes(page) || has_writes(other->page)
                        : overlaps(other->by->written, page) || overlaps(other->by->read, page);
    uint32_t step = other->page ? 1U << MIN(page->cell_bits, other->page->cell_bits) : 1;
    for (uint32_t byte = 0; may_race && byte < page->size; byte += step)
        if (!compare_byte(comparison, range, page->address + byte))
            return false;
    return true;
}

/* If two copies race, they do so at the first byte of one of their spans. */
static bool compare_copies(Comparison *comparison)
{
    const MachineFootprint *later = comparison->later.by, *earlier = comparison->earlier.by;
    const MachineSpan spans[] = { later->read, later->written, earlier->read, earlier->written };
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        const MappedRange *range = mapped_range(comparison, spans[i].address);
        if (range && !compare_byte(comparison, range, spans[i].address))
            return false;
    }
    return true;
}

bool machine_compare_footprints(Machine *machine, const MachineFootprint *later,
                                const MachineFootprint *earlier, MachineAccess *access, Error *err)
{
    Comparison comparison = { .ranges = &machine->ranges,
                              .workspace = machine->foreground.workspace_address,
                              .later.by = later,
                              .earlier.by = earlier,
                              .access = access,
                              .err = err };
    if (!later->kernel && !earlier->kernel)
        return compare_copies(&comparison);
    ByteUse *own = later->kernel ? &comparison.later : &comparison.earlier;
    ByteUse *other = later->kernel ? &comparison.earlier : &comparison.later;
    for (const ShadowPage *page = own->by->shadow.pages; page; page = page->next)
        if (!compare_page(&comparison, own, other, page))
            return false;
    return true;
}
