#include "maths/algorithms/launching.h"

#include "core/memory/allocation.h"
#include "core/memory/transfer.h"

bool clear_span(const Maths *maths, Span span, Error *err)
{
    return transfer_fill(span, &(char){ 0 }, 1, maths->stream, err);
}

bool launch_with_sum_tree(const Maths *maths, Generated *generated, GeneratedLaunch *job,
                          uint64_t *tree, Error *err)
{
    enum { NODE_SIZE = 16, CHILDREN = 32 };
    uint64_t tiles = job->threads / BLOCK_THREADS;
    *tree = 0;
    if (tiles == 1)
        return generated_launch(maths, generated, job, err);
    Span span = { .size = NODE_SIZE * (1 + tiles + tiles / (CHILDREN - 1)) };
    if (!buffer_create(maths->stream->device, MEMORY_DEVICE, span.size, &span.buffer, err))
        return false;
    *tree = span_address(span);
    Buffer **slot = job->buffers;
    while (*slot)
        slot++;
    *slot = span.buffer;
    bool ok = clear_span(maths, span, err) && generated_launch(maths, generated, job, err);
    buffer_release(span.buffer);
    return ok;
}

size_t word_size(uint64_t bits)
{
    return (size_t)1 << __builtin_ctzll(bits | WIDEST_WORD);
}

const char *word_type_name(size_t size)
{
    return size == WIDEST_WORD ? "uint4" : stored_type_name(type_integer(size, false));
}

uint32_t counting_plan(const Array *array, uint64_t length, GeneratedLaunch *job)
{
    enum { THREADS = 1024, LEAST_PER_THREAD = 8 };
    const DeviceLimits *limits = &array_device(array)->limits;
    uint64_t rows = array->count / length;
    uint64_t resident =
        limits->multiprocessors * divide_up(limits->threads_per_multiprocessor, THREADS);
    uint64_t blocks =
        MIN(divide_up(resident, rows), divide_up(length, (uint64_t)THREADS * LEAST_PER_THREAD));
    blocks = MAX(blocks, divide_up(length, INT32_MAX)); /* a block's counts have 32 bits */
    job->threads = rows * blocks * THREADS;
    job->block = THREADS;
    return (uint32_t)blocks;
}
