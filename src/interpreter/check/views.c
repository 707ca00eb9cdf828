/* Confines a kernel's writes to the views that it was given, and names views in messages. */
#include "interpreter/check/check.h"
#include "interpreter/run/fault.h"

static bool is_given_whole(const MachineLaunch *request, const MappedRange *range)
{
    for (size_t i = 0; i < request->view_count; i++)
        if (request->views[i].address == range->address &&
            request->views[i].size == range_size(range))
            return true;
    return false;
}

bool views_list(ViewList *out, const Launch *launch, const MachineLaunch *request)
{
    for (size_t i = 0; i < request->view_count; i++) {
        const MappedRange *range = ranges_find(&launch->machine->ranges, request->views[i].address);
        if (range && !is_given_whole(request, range) && !LIST_PUSH(*out, request->views[i]))
            return false;
    }
    return true;
}

static bool is_in_range(MachineSpan view, const MappedRange *range)
{
    return view.address - range->address <= range_size(range);
}

/* Returns the view whose pointer the operation's address was computed from, if that is known. */
static const MachineSpan *aimed_view(const Warp *warp, const Op *op, const MappedRange *range)
{
    const ViewList *views = &launch_check(warp)->views;
    uint64_t base = access_base(warp, op);
    const MachineSpan *largest = NULL;
    for (const MachineSpan *view = views->items; view < views->items + views->count; view++)
        if (view->address == base && is_in_range(*view, range) &&
            (!largest || view->size > largest->size))
            largest = view;
    return largest;
}

/* Returns NULL if the write is allowed, and otherwise the view that it most likely ran out of. */
static const MachineSpan *missed_view(const MachineSpan *views, size_t count,
                                      const MemoryPlace *place, uint32_t size)
{
    const MachineSpan *nearest = NULL;
    for (const MachineSpan *view = views; view < views + count; view++) {
        if (!is_in_range(*view, place->range))
            continue;
        if (span_fits(place->address - view->address, size, view->size))
            return NULL;
        if (!nearest || place->address - view->address < place->address - nearest->address)
            nearest = view;
    }
    return nearest;
}

void views_check_write(Warp *warp, const Op *op, const AccessGroup *group)
{
    const ViewList *views = &launch_check(warp)->views;
    const MachineSpan *aimed = views->count > 1 ? aimed_view(warp, op, group->place.range) : NULL;
    FOR_EACH_BIT (lane, group->lanes) {
        MemoryPlace place = group_place(group, lane);
        const MachineSpan *view = missed_view(aimed ? aimed : views->items,
                                              aimed ? 1 : views->count, &place, op->access.size);
        if (!view)
            continue;
        fault(warp, op, lane, "write of %u byte%s outside a view", op->access.size,
              op->access.size == 1 ? "" : "s");
        fault_append_place(warp->worker, &place, op->access.type);
        warp->worker->access.range_address = view->address;
        warp->worker->access.range_size = view->size;
        return;
    }
}

void views_narrow(const ViewList *views, MachineAccess *access)
{
    const MachineSpan *nearest = NULL;
    for (size_t i = 0; access->range_address && i < views->count; i++) {
        const MachineSpan *view = &views->items[i];
        if (access->address - view->address < view->size &&
            (!nearest || view->address > nearest->address))
            nearest = view;
    }
    if (!nearest)
        return;
    access->range_address = nearest->address;
    access->range_size = nearest->size;
}
