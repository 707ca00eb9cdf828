#include "core/order/checks.h"

#include <inttypes.h>

static bool find_unwritten(Span span, size_t element_size, uint64_t *first, Error *err)
{
    Device *device = span.buffer->device;
    Query query = { .kind = QUERY_UNWRITTEN,
                    .unwritten = { span_address(span), span.size / element_size, element_size } };
    if (!queue_drain(device, err) || !device_query(device, &query, err))
        return false;
    *first = query.unwritten.first;
    return true;
}

bool check_elements_written(Span span, Span array, size_t element_size, Error *err)
{
    const Buffer *buffer = span.buffer;
    /* The device does not see the host's writes to pinned memory, or through a pointer. */
    if (!span.size || !buffer->device->is_checking || span_is_pinned(span) || buffer->is_shared)
        return true;
    uint64_t first;
    if (!find_unwritten(span, MIN(element_size, span.size), &first, err))
        return false;
    return first == divide_up(span.size, element_size) ||
           FAIL(err, ERROR_FAULT,
                "read of unwritten memory: nothing has written element %" PRIu64
                " of the array's %zu, counting from 1, or it was computed from unwritten memory",
                (span.offset - array.offset) / element_size + first + 1, array.size / element_size);
}

bool check_result_written(Span result, Error *err)
{
    uint64_t first = 1;
    if (result.buffer->device->is_checking && !find_unwritten(result, result.size, &first, err))
        return false;
    return first || FAIL(err, ERROR_FAULT,
                         "read of unwritten memory: the result depends on an element that nothing "
                         "has written");
}
