#include "core/memory/external_memory.h"

#include "core/order/capture.h"
#include "core/order/work.h"

#include <inttypes.h>

static bool check_on_gpu(Device *device, uint64_t pointer, size_t size, Error *err)
{
    Query query = { .kind = QUERY_POINTER, .pointer.address = pointer };
    if (!device_query(device, &query, err))
        return false;
    if (!query.pointer.is_known)
        return FAIL(err, ERROR_INVALID, "the pointer 0x%" PRIx64 " is not memory of %s", pointer,
                    device->label);
    if (query.pointer.device != device->index && !query.pointer.is_reachable_by_all)
        return FAIL(err, ERROR_INVALID,
                    "the memory is another device's: it is on cuda:%d, not on %s",
                    query.pointer.device, device->label);
    return size <= query.pointer.bytes_left ||
           FAIL(err, ERROR_INVALID,
                "the array has %zu bytes, but its allocation ends after %" PRIu64, size,
                query.pointer.bytes_left);
}

bool external_memory_borrow(Device *device, uint64_t pointer, size_t size, size_t align,
                            ExternalOwner owner, Buffer **out, Error *err)
{
    if (!pointer && size)
        return FAIL(err, ERROR_INVALID, "the pointer is null");
    if (align && pointer % align)
        return FAIL(err, ERROR_INVALID,
                    "the pointer 0x%" PRIx64 " is misaligned: its dtype needs a multiple of %zu",
                    pointer, align);
    bool is_device_memory = !device->backend->uses_host_memory;
    Region region = { is_device_memory ? pointer : 0, is_device_memory ? NULL : (void *)pointer,
                      size };
    captures_collect(device);
    if (!queue_drain_from_now_on(device, err) ||
        (is_device_memory && size && !check_on_gpu(device, pointer, size, err)) ||
        !buffer_borrow(device, region, owner, out, err))
        return false;
    (*out)->is_shared = true;
    return true;
}

bool external_memory_share(const Array *array, Error *err)
{
    Device *device = array_device(array);
    if (!buffer_prepare_write(array->buffer, err))
        return false;
    array->buffer->is_shared = true;
    return buffer_usable(array->buffer, err) && queue_drain_from_now_on(device, err) &&
           device_alias(device, &array->buffer->region, err) &&
           last_use_order(buffer_last_use(array->buffer), device->default_stream, err);
}
