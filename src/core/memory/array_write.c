#include "core/memory/array_write.h"

#include "core/memory/pointer_refs.h"
#include "core/memory/strides.h"
#include "core/memory/transfer.h"

bool array_check_replayable(const Array *array, const Packed *value, Error *err)
{
    Device *device = array_device(array);
    if (!device->has_host_stream)
        return true;
    bool has_pointers = (value && value->ref_count) || type_has_pointers(array->dtype) ||
                        pointer_refs_any_in(array_footprint(array));
    return !has_pointers || device_forbid_capture(device, "store or copy pointers to arrays", err);
}

bool array_store(const Array *array, const Packed *contents, Stream *stream, Error *err)
{
    Span span = array_span(array);
    return array_check_replayable(array, contents, err) &&
           transfer_write(span, contents->bytes, stream, err) &&
           pointer_refs_replace(span, contents, err);
}

bool array_fill(const Array *array, const Packed *element, Stream *stream, Error *err)
{
    Span span = array_span(array);
    return array_check_replayable(array, element, err) &&
           transfer_fill(span, element->bytes, element->size, stream, err) &&
           pointer_refs_replace(span, element, err);
}

bool array_copy(const Array *to, const Array *from, Stream *stream, Error *err)
{
    if (array_device(to) != array_device(from) && pointer_refs_any_in(array_span(from)))
        return FAIL(err, ERROR_INVALID,
                    "the %s holds pointers to arrays on %s, which mean nothing on %s",
                    array_describe(from).text, array_device(from)->label, array_device(to)->label);
    return array_check_replayable(to, NULL, err) && array_check_replayable(from, NULL, err) &&
           transfer_copy(array_span(to), array_span(from), stream, err) &&
           pointer_refs_copy(array_span(to), array_span(from), err);
}
