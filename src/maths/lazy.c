#include "maths/lazy.h"

#include "core/memory/allocation.h"
#include "core/memory/strides.h"
#include "core/memory/transfer.h"

#include <string.h>
#include <utlist.h>

/* A lighter tree is computed again by each kernel that uses it, which spares storing it. */
#define MOST_WEIGHT_TO_REPEAT 16
/* Over this many elements, repeating a broadcast operand's work costs more than a launch does. */
#define MANY_ELEMENTS (1 << 20)
#define COPY_ALIGNMENT 256
#define COMMON_RANK 4 /* up to this rank, all Lazy structs have one size, and are reused */

/* The attachment of a buffer, or of a placeholder, that lazy arrays have yet to read. */
typedef struct LazyInput {
    Attachment attachment;
    Buffer *buffer; /* the reads retain it */
    LazyRead *reads;
    struct LazyInput *prev, *next; /* in the device's list, unless the buffer is a placeholder */
} LazyInput;

/* It has no `release`, since the last read to go detaches it. */
static const AttachmentType input_type;

static bool before_write(Device *device, const Buffer *buffer, Error *err);

static void attach(LazyInput *input, Buffer *buffer)
{
    input->buffer = buffer;
    input->prev = NULL;
    buffer_attach(buffer, &input->attachment, &input_type);
    if (buffer->resource.type == &lazy_resource_type)
        return;
    DL_APPEND(buffer->device->work->lazy_inputs, input);
    buffer->device->work->before_write = before_write;
}

static void detach(LazyInput *input)
{
    DeviceWork *work = input->buffer->device->work;
    buffer_detach(input->buffer, &input->attachment);
    if (!input->prev)
        return;
    DL_DELETE(work->lazy_inputs, input);
    if (!work->lazy_inputs)
        work->before_write = NULL;
}

static bool watch(LazyRead *read, Error *err)
{
    LazyInput *input = buffer_attachment(read->array.buffer, &input_type);
    if (!input) {
        input = malloc(sizeof *input);
        if (!input)
            return FAIL_NO_MEMORY(err);
        input->reads = NULL;
        attach(input, read->array.buffer);
    }
    read->input = input;
    DL_APPEND(input->reads, read);
    return true;
}

static void stop_watching(LazyRead *read)
{
    LazyInput *input = read->input;
    if (!input)
        return;
    read->input = NULL;
    DL_DELETE(input->reads, read);
    if (!input->reads) {
        detach(input);
        free(input);
    }
}

static void replace_buffer(Array *array, Buffer *buffer)
{
    Buffer *old = array->buffer;
    array->buffer = buffer_retain(buffer);
    buffer_release(old);
}

static void stop_waiting(Lazy *lazy)
{
    if (!lazy->is_waiting)
        return;
    lazy->is_waiting = false;
    lazy->maths.cache->lazy_reductions -= lazy->is_reduction;
    DL_DELETE(lazy->maths.cache->lazy_arrays, lazy);
    for (size_t i = 0; i < lazy->formula.operand_count; i++) {
        stop_watching(&lazy->reads[i]);
        if (lazy->reads[i].array.buffer)
            array_drop(&lazy->reads[i].array);
    }
    stream_release(lazy->maths.stream);
}

static void drop(Resource *resource)
{
    Lazy *lazy = (Lazy *)resource;
    stop_waiting(lazy);
    if (lazy->result.buffer)
        buffer_release(lazy->result.buffer);
}

static void destroy(Resource *resource)
{
    Lazy *lazy = (Lazy *)resource;
    if (lazy->has_common_size)
        spares_give(&lazy->maths.cache->spare_lazy_arrays, lazy);
    else
        free(lazy);
}

const ResourceType lazy_resource_type = { drop, destroy };

static bool check_not_abandoned(const Lazy *lazy, Error *err)
{
    return lazy->is_waiting || lazy->result.buffer ||
           FAIL(err, ERROR_INVALID,
                "this %s was made inside gpu.fuse and not returned from it, so it was never "
                "computed; return it from the function",
                array_describe(&lazy->result).text);
}

static bool find_capture(Device *device, uint64_t *id, Error *err)
{
    *id = 0;
    return !device->has_host_stream || device_find_capture(device, id, err);
}

/* A captured graph must have just the operations that were called while it was being captured. */
static bool check_same_capture(const Lazy *lazy, Error *err)
{
    uint64_t capture;
    return find_capture(lazy->placeholder.device, &capture, err) &&
           (capture == lazy->capture ||
            FAIL(err, ERROR_INVALID,
                 "the host's capture began or ended inside gpu.fuse, before an operation had run; "
                 "call gpu.fuse wholly inside the capture, or wholly outside it"));
}

/* The lazy arrays that had this one as an operand now read its result, which a script can write. */
static void hand_result_to_readers(Lazy *lazy)
{
    LazyInput *input = buffer_attachment(&lazy->placeholder, &input_type);
    if (!input)
        return;
    detach(input);
    attach(input, lazy->result.buffer);
    for (LazyRead *read = input->reads; read; read = read->next)
        replace_buffer(&read->array, lazy->result.buffer);
}

static bool run(Lazy *lazy, Error *err)
{
    Array result = lazy->result;
    if (!check_same_capture(lazy, err) || !buffer_create(lazy->placeholder.device, MEMORY_DEVICE,
                                                         array_bytes(&result), &result.buffer, err))
        return false;
    buffer_retain(&lazy->placeholder); /* its readers may hold the only references */
    bool ok = lazy->is_reduction
                  ? maths_reduce_axis(&lazy->maths, &lazy->formula, lazy->reduction, lazy->folding,
                                      &result, err)
                  : maths_map(&lazy->maths, &lazy->formula, lazy->mode, &result, err);
    if (ok) {
        lazy->result = result;
        hand_result_to_readers(lazy);
        stop_waiting(lazy);
    } else {
        buffer_release(result.buffer);
    }
    buffer_release(&lazy->placeholder);
    return ok;
}

bool lazy_run_reductions(MathsCache *cache, Error *err)
{
    bool ok = true;
    cache->is_running_reductions = true;
    while (ok && cache->lazy_reductions) {
        Lazy *oldest = cache->lazy_arrays->prev;
        while (!oldest->is_reduction)
            oldest = oldest->prev;
        ok = run(oldest, err);
    }
    cache->is_running_reductions = false;
    return ok;
}

static bool compute(Lazy *lazy, Error *err)
{
    if (!lazy->is_waiting)
        return check_not_abandoned(lazy, err);
    return lazy->is_reduction ? lazy_run_reductions(lazy->maths.cache, err) : run(lazy, err);
}

bool lazy_compute(Array *array, Error *err)
{
    Lazy *lazy = (Lazy *)array->buffer;
    if (!compute(lazy, err))
        return false;
    replace_buffer(array, lazy->result.buffer);
    return true;
}

/* Finds the part of the buffer that its readers use. Returns whether to copy that, rather than to
 * compute the readers. */
static bool is_cheaper_to_copy(const LazyInput *input, Span *used)
{
    const Maths *maths = &input->reads->reader->maths;
    size_t start = SIZE_MAX, end = 0, computed_bytes = 0;
    for (const LazyRead *read = input->reads; read; read = read->next) {
        if (read->reader->maths.stream != maths->stream)
            return false;
        Span footprint = array_footprint(&read->array);
        start = MIN(start, footprint.offset);
        end = MAX(end, footprint.offset + footprint.size);
        computed_bytes += array_bytes(&read->array) + array_bytes(&read->reader->result);
    }
    bool is_cheaper = end - start <= computed_bytes || maths_uses_packs(maths);
    start -= start % COPY_ALIGNMENT;
    *used = (Span){ input->buffer, start, end - start };
    return is_cheaper;
}

/* Frees the input. Nothing else has the copy, so it needs no watching. */
static bool give_readers_a_copy(LazyInput *input, Span used, Error *err)
{
    Span copy = { .size = used.size };
    if (!buffer_create(used.buffer->device, MEMORY_DEVICE, used.size, &copy.buffer, err))
        return false;
    bool ok = transfer_copy(copy, used, input->reads->reader->maths.stream, err);
    for (LazyRead *read = ok ? input->reads : NULL, *next; read; read = next) {
        next = read->next;
        stop_watching(read);
        read->array.offset -= used.offset;
        replace_buffer(&read->array, copy.buffer);
    }
    buffer_release(copy.buffer);
    return ok;
}

static bool release_readers(const Buffer *buffer, Error *err)
{
    LazyInput *input = buffer_attachment(buffer, &input_type);
    if (!input)
        return true;
    Span used;
    if (is_cheaper_to_copy(input, &used))
        return give_readers_a_copy(input, used, err);

    MathsCache *cache = input->reads->reader->maths.cache;
    buffer_retain(input->buffer);
    cache->is_interrupted = true;
    bool ok = true;
    for (const LazyInput *left = input; ok && left; left = buffer_attachment(buffer, &input_type))
        ok = compute(left->reads->reader, err);
    cache->is_interrupted = false;
    buffer_release((Buffer *)buffer);
    return ok;
}

static bool before_write(Device *device, const Buffer *buffer, Error *err)
{
    if (buffer)
        return release_readers(buffer, err);
    /* A generated kernel writes only its own buffers, and generated_launch has announced those. */
    const DeviceWork *work = device->work;
    if (work->lazy_inputs->reads->reader->maths.cache->is_launching)
        return true;
    while (work->lazy_inputs)
        if (!release_readers(work->lazy_inputs->buffer, err))
            return false;
    return true;
}

static int weigh(const Formula *formula, Lazy **heaviest)
{
    int weight = 1;
    *heaviest = NULL;
    for (size_t i = 0; i < formula->operand_count; i++) {
        Lazy *lazy = operand_uncomputed(&formula->operands[i]);
        weight += lazy ? lazy->weight : 1;
        if (lazy && (!*heaviest || lazy->weight > (*heaviest)->weight))
            *heaviest = lazy;
    }
    return weight;
}

static bool belongs_apart(const Lazy *lazy, const Maths *maths, size_t count)
{
    return !lazy->is_waiting || lazy->maths.stream != maths->stream ||
           (lazy->was_in_kernel && lazy->weight > MOST_WEIGHT_TO_REPEAT) ||
           (count >= MANY_ELEMENTS && !lazy->is_reduction && lazy->result.count < count &&
            !maths_uses_packs(maths));
}

bool lazy_prune(const Maths *maths, const Formula *formula, size_t count, Error *err)
{
    if (maths->cache->is_running_reductions) /* each was pruned before it was put off */
        return true;
    for (size_t i = 0; i < formula->operand_count; i++) {
        Lazy *lazy = operand_uncomputed(&formula->operands[i]);
        if (lazy && !(belongs_apart(lazy, maths, count) ? compute(lazy, err)
                                                        : check_same_capture(lazy, err)))
            return false;
    }
    Lazy *heaviest;
    while (weigh(formula, &heaviest) > LAZY_MAX_WEIGHT)
        if (!compute(heaviest, err))
            return false;
    return true;
}

bool lazy_suits(const Formula *formula)
{
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Array *array = formula->operands[i].array;
        const Buffer *buffer = array ? array_resolved(array)->buffer : NULL;
        if (array && array->count && !array_uncomputed(array) &&
            (buffer->is_shared || !buffer->resource.pooled_bytes))
            return false;
    }
    return true;
}

/* The end of another fusion would abandon its arrays while this one still needed them. */
static bool compute_foreign_operands(const Formula *formula, uint64_t fusion, Error *err)
{
    for (size_t i = 0; i < formula->operand_count; i++) {
        Lazy *lazy = operand_uncomputed(&formula->operands[i]);
        if (lazy && lazy->fusion != fusion && !compute(lazy, err))
            return false;
    }
    return true;
}

static bool keep_operands(Lazy *lazy, const Formula *formula, int64_t *storage, Error *err)
{
    for (size_t i = 0; i < formula->operand_count; i++) {
        Operand *operand = &lazy->operands[i];
        LazyRead *read = &lazy->reads[i];
        *operand = formula->operands[i];
        *read = (LazyRead){ .reader = lazy };
        lazy->formula.operand_count++;
        if (!operand->array)
            continue;
        read->array = array_keep(array_resolved(operand->array), storage);
        storage += array_storage_count(&read->array);
        operand->array = &read->array;
        if (!watch(read, err))
            return false;
    }
    return true;
}

/* `rank` is no less than the array's, or any operand's. */
static bool create(const Maths *maths, uint64_t fusion, const Formula *formula, int rank,
                   Array *array, Error *err)
{
    /* Writes that wait in the element cache came before this array, so they are sent now. */
    Device *device = maths->stream->device;
    if (!queue_prepare(device, err) || !compute_foreign_operands(formula, fusion, err))
        return false;
    uint64_t capture;
    if (!find_capture(device, &capture, err) ||
        (!maths->stream->is_default && !device_forbid_capture(device, "use another stream", err)))
        return false;
    size_t axes = (size_t)MAX(rank, COMMON_RANK);
    size_t size = sizeof(Lazy) + (1 + 2 * LAZY_MAX_OPERANDS) * axes * sizeof(int64_t);
    Lazy *lazy =
        rank <= COMMON_RANK ? spares_take(&maths->cache->spare_lazy_arrays, size) : malloc(size);
    if (!lazy)
        return FAIL_NO_MEMORY(err);
    lazy->placeholder = (Buffer){
        .resource = { .type = &lazy_resource_type, .references = 1, .is_destroyed_silently = true },
        .device = device,
        .staleness = "gpu.fuse has yet to compute it"
    };
    lazy->result = *array;
    lazy->result.buffer = NULL;
    lazy->result.extents =
        memcpy(lazy->storage, array->extents, (size_t)array->rank * sizeof(int64_t));
    lazy->has_common_size = rank <= COMMON_RANK;
    lazy->is_waiting = true;
    lazy->is_reduction = lazy->was_in_kernel = false;
    lazy->weight = weigh(formula, &(Lazy *){ NULL });
    lazy->fusion = fusion;
    lazy->capture = capture;
    lazy->maths = *maths;
    lazy->formula = FORMULA(formula->expression, lazy->operands, 0);
    stream_retain(maths->stream);
    DL_PREPEND(maths->cache->lazy_arrays, lazy);
    if (!keep_operands(lazy, formula, lazy->storage + axes, err)) {
        buffer_release(&lazy->placeholder);
        return false;
    }
    array->buffer = &lazy->placeholder;
    return true;
}

bool lazy_create(const Maths *maths, uint64_t fusion, const Formula *formula, MapMode mode,
                 Array *array, Error *err)
{
    if (!lazy_prune(maths, formula, array->count, err) ||
        !create(maths, fusion, formula, array->rank, array, err))
        return false;
    array_uncomputed(array)->mode = mode;
    return true;
}

bool lazy_create_reduction(const Maths *maths, uint64_t fusion, const Formula *formula,
                           Reduction reduction, Folding folding, Array *array, Error *err)
{
    if (!create(maths, fusion, formula, ARRAY_MAX_RANK, array, err))
        return false;
    Lazy *lazy = array_uncomputed(array);
    lazy->is_reduction = true;
    lazy->reduction = reduction;
    lazy->folding = folding;
    lazy->weight = 1;
    maths->cache->lazy_reductions++;
    return true;
}

/* In these two, finishing one array can free any of the others, so the search starts again. */

bool lazy_flush_streams(MathsCache *cache, Error *err)
{
    for (Lazy *lazy = cache->lazy_arrays; lazy;) {
        bool is_due = !lazy->maths.stream->is_default;
        if (is_due && !compute(lazy, err))
            return false;
        lazy = is_due ? cache->lazy_arrays : lazy->next;
    }
    return true;
}

void lazy_abandon(MathsCache *cache, uint64_t fusion)
{
    for (Lazy *lazy = cache->lazy_arrays; lazy;) {
        bool is_due = lazy->fusion == fusion;
        if (is_due)
            stop_waiting(lazy);
        lazy = is_due ? cache->lazy_arrays : lazy->next;
    }
}
