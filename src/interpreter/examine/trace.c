#include "interpreter/examine/trace.h"

#include "interpreter/run/observer.h"

#define NO_VALUE SIZE_MAX

/* A running function's variable that is in local memory or is a reference. */
typedef struct {
    size_t variable;
    uint32_t frame, stack_offset;
    uint64_t referent; /* the address that a reference holds */
    size_t value;      /* its last recorded one, or NO_VALUE */
} LiveLocal;

/* Only the host thread that runs the traced block changes this. */
typedef struct {
    const TraceRequest *request;
    ThreadTrace *trace;
    size_t *values; /* for each variable in a register: its last recorded one, or NO_VALUE */
    LIST(LiveLocal) locals;
    size_t store_count;           /* of this step */
    const Op *first_op, *last_op; /* the earliest and the latest of this step; see warp_users_op */
} Tracer;

static unsigned char *stack_byte(const Warp *warp, uint32_t lane, size_t offset)
{
    return (unsigned char *)&warp->stack[offset / 4].lanes[lane] + offset % 4;
}

/* The bytes from `start` on have just been added to the trace's values. Keeps them as a change,
 * unless they equal those at *last. The functions that return bool fail only if memory runs out. */
static bool keep_if_changed(ThreadTrace *trace, size_t variable, size_t start, size_t *last)
{
    Bytes all = writer_bytes(&trace->values);
    if (trace->values.failed)
        return false;
    if (*last != NO_VALUE && !memcmp(all.data + *last, all.data + start, all.size - start)) {
        writer_truncate(&trace->values, start);
        return true;
    }
    *last = start;
    return LIST_PUSH(trace->changes, (TraceChange){ trace->steps.count - 1, variable, start });
}

static void add_stack_bytes(Writer *values, const Warp *warp, uint32_t lane, size_t offset,
                            size_t size)
{
    for (size_t i = 0; i < size; i++)
        writer_add(values, (Bytes){ (char *)stack_byte(warp, lane, offset + i), 1 });
}

static void bind_reference(LiveLocal *reference, uint64_t referent)
{
    if (reference->referent != referent)
        reference->value = NO_VALUE;
    reference->referent = referent;
}

/* Adds the variable's bytes to the trace's values, or returns false if there are none to compare.
 * Other threads may change shared and global memory, so a referent there is read only once. */
static bool add_live_bytes(Tracer *tracer, const Warp *warp, uint32_t lane, LiveLocal *local)
{
    TracedVariable traced = tracer->request->variables[local->variable];
    Writer *values = &tracer->trace->values;
    if (!traced.is_reference) {
        add_stack_bytes(values, warp, lane, local->stack_offset, traced.size);
        return true;
    }
    if (traced.is_in_depot)
        bind_reference(local, read_wide(&warp->stack[local->stack_offset / 4], lane));
    MemoryPlace place = place_of(warp, lane, local->referent);
    if (!span_fits((uint64_t)place.offset, traced.size, place.object_size) ||
        (place.space != PTX_LOCAL && local->value != NO_VALUE))
        return false;
    if (place.space == PTX_LOCAL)
        add_stack_bytes(values, warp, lane, place.stack_offset + (size_t)place.offset, traced.size);
    else
        writer_add(values, (Bytes){ place_host(&place), traced.size });
    return true;
}

static bool compare_local(Tracer *tracer, const Warp *warp, uint32_t lane, LiveLocal *local)
{
    size_t start = tracer->trace->values.bytes.count;
    return !add_live_bytes(tracer, warp, lane, local) ||
           keep_if_changed(tracer->trace, local->variable, start, &local->value);
}

/* Any store may change a variable in memory, so they are all compared when a step ends. */
static bool end_step(Tracer *tracer, const Warp *warp, uint32_t lane)
{
    for (size_t i = 0; i < tracer->locals.count; i++)
        if (!compare_local(tracer, warp, lane, &tracer->locals.items[i]))
            return false;
    return true;
}

static bool add_local(Tracer *tracer, const Warp *warp, uint32_t lane, size_t variable,
                      uint64_t depot)
{
    TracedVariable traced = tracer->request->variables[variable];
    MemoryPlace place = place_of(warp, lane, depot + traced.depot_offset);
    size_t size = traced.is_reference ? sizeof(uint64_t) : traced.size;
    if (place.space != PTX_LOCAL || !span_fits((uint64_t)place.offset, size, place.object_size))
        return true;
    LiveLocal local = { .variable = variable,
                        .frame = warp->frame,
                        .stack_offset = place.stack_offset + (uint32_t)place.offset,
                        .value = tracer->trace->values.bytes.count };
    for (size_t i = 0; i < size; i++)
        *stack_byte(warp, lane, local.stack_offset + i) = TRACE_UNSET_BYTE;
    add_stack_bytes(&tracer->trace->values, warp, lane, local.stack_offset, size);
    return !tracer->trace->values.failed && LIST_PUSH(tracer->locals, local);
}

/* For a reference that is kept in a register. */
static bool follow_reference(Tracer *tracer, const Warp *warp, uint32_t lane, size_t variable,
                             uint64_t referent)
{
    size_t at = 0;
    while (at < tracer->locals.count && (tracer->locals.items[at].variable != variable ||
                                         tracer->locals.items[at].frame != warp->frame))
        at++;
    LiveLocal added = { .variable = variable, .frame = warp->frame, .value = NO_VALUE };
    if (at == tracer->locals.count && !LIST_PUSH(tracer->locals, added))
        return false;
    bind_reference(&tracer->locals.items[at], referent);
    return compare_local(tracer, warp, lane, &tracer->locals.items[at]);
}

static bool note_store(Tracer *tracer, const Warp *warp, const Op *op, uint32_t lane)
{
    ThreadTrace *trace = tracer->trace;
    AccessGroup group = { .left = 1U << lane };
    if (!trace->steps.count || tracer->store_count == TRACE_MAX_STORES ||
        !access_next_group(warp, op, &group) || group.place.space == PTX_LOCAL)
        return true;
    const MemoryPlace *place = &group.place;
    if (place->space == PTX_SHARED && !place->variable)
        return true; /* the toolkit's reserved memory */
    TraceStore store = { .step = trace->steps.count - 1,
                         .value = trace->values.bytes.count,
                         .symbol = place->variable ? place->variable->name : NULL,
                         .address = place->address,
                         .offset = (uint64_t)place->offset,
                         .object_size = place->object_size,
                         .size = op->access.size,
                         .type = op->access.type ? op->access.type : PTX_B8 };
    const LaneRow *data = operand_rows(warp, op, SOURCE_B);
    for (size_t i = 0; i < store.size; i += 4)
        writer_add(&trace->values,
                   (Bytes){ (const char *)&data[i / 4].lanes[lane], MIN(store.size, 4) });
    tracer->store_count++;
    return !trace->values.failed && LIST_PUSH(trace->stores, store);
}

static bool read_probe(Tracer *tracer, const Warp *warp, const Op *op, uint32_t lane)
{
    uint64_t variable = (uint64_t)op->immediate, value = read_lane(warp, op, SOURCE_B, lane);
    if (variable >= tracer->request->variable_count || !tracer->trace->steps.count)
        return true;
    TracedVariable traced = tracer->request->variables[variable];
    if (traced.is_in_depot)
        return add_local(tracer, warp, lane, variable, value);
    if (traced.is_reference)
        return follow_reference(tracer, warp, lane, variable, value);
    size_t start = tracer->trace->values.bytes.count;
    writer_add(&tracer->trace->values, (Bytes){ (char *)&value, MIN(traced.size, sizeof value) });
    return keep_if_changed(tracer->trace, variable, start, &tracer->values[variable]);
}

/* A step starts at another line, and at each turn of a loop that lies within one line. */
static bool follow_line(Tracer *tracer, const Warp *warp, const Op *op, uint32_t lane)
{
    const Op *users = warp_users_op(warp, op, lane), *last = tracer->last_op;
    Site site = warp->kernel->sites.items[users->site];
    ThreadTrace *trace = tracer->trace;
    if (!site.ptx || site.is_guess)
        return true;
    tracer->last_op = users;
    bool repeats = last && users < last && users >= tracer->first_op;
    tracer->first_op = last && tracer->first_op < users ? tracer->first_op : users;
    if (last && !repeats) {
        Site before = warp->kernel->sites.items[last->site];
        if (site.path ? site.path == before.path && site.line == before.line
                      : site.ptx == before.ptx)
            return true;
    }
    if (!end_step(tracer, warp, lane))
        return false;
    tracer->first_op = users;
    tracer->store_count = 0;
    trace->is_cut_short =
        trace->steps.count == TRACE_MAX_STEPS || trace->values.bytes.count > TRACE_MAX_BYTES;
    if (!site.path)
        site.line = (uint32_t)ptx_line_of(&warp->kernel->code->module, site.ptx);
    return trace->is_cut_short || LIST_PUSH(trace->steps, (TraceStep){ site.path, site.line });
}

static bool leave_function(Tracer *tracer, const Warp *warp, uint32_t lane)
{
    if (!end_step(tracer, warp, lane))
        return false;
    while (tracer->locals.count &&
           tracer->locals.items[tracer->locals.count - 1].frame >= warp->frame)
        tracer->locals.count--;
    return true;
}

static const Op *step(Warp *warp, const Op *op)
{
    Tracer *tracer = warp->launch->observer_state;
    const TraceRequest *request = tracer->request;
    const char *ptx = warp->kernel->sites.items[op->site].ptx;
    bool is_probe = op->code == OP_STORE && ptx && starts_with(ptx, TRACE_PROBE);
    uint32_t lane = request->thread % LANES;
    if (warp->block->number == request->block && warp->index == request->thread / LANES &&
        warp->active >> lane & 1) {
        bool leaves = op->code == OP_RETURN || op->code == OP_EXIT;
        if (!follow_line(tracer, warp, op, lane) ||
            (is_probe && !read_probe(tracer, warp, op, lane)) ||
            (op->code == OP_STORE && !is_probe && !note_store(tracer, warp, op, lane)) ||
            (leaves && !leave_function(tracer, warp, lane))) {
            worker_fail_no_memory(warp->worker);
        } else if (tracer->trace->is_cut_short) {
            error_set(&warp->worker->error, ERROR_INTERRUPTED, "the trace is too long");
            worker_fail(warp->worker);
        }
        if (warp->worker->is_halted)
            return warp_halt(warp, op);
    }
    return is_probe ? op + 1 : op->run(warp, op);
}

bool machine_trace(Machine *machine, const MachineLaunch *launch, const TraceRequest *request,
                   ThreadTrace *out, MachineAccess *access, Error *err)
{
    static const Observer observer = { .step = step };
    Tracer tracer = { .request = request, .trace = out };
    tracer.values = calloc(request->variable_count + 1, sizeof *tracer.values);
    if (!tracer.values)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < request->variable_count; i++)
        tracer.values[i] = NO_VALUE;
    MachineLaunch job = *launch;
    job.observer = &observer;
    job.observer_state = &tracer;
    job.blocks = job.cooperative ? NULL : &request->block;
    job.block_count = 1;
    bool ok = machine_launch(machine, &job, access, err) || out->is_cut_short;
    free(tracer.values);
    LIST_FREE(tracer.locals);
    return ok;
}

void thread_trace_free(ThreadTrace *trace)
{
    LIST_FREE(trace->steps);
    LIST_FREE(trace->changes);
    LIST_FREE(trace->stores);
    writer_free(&trace->values);
}
