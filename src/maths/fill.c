/* Fills an array with one element. */
#include "core/memory/array_write.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/transfer.h"
#include "maths/maths.h"

#include <string.h>

/* The driver can repeat a pattern of at most four bytes. array_fill spreads a wider one by repeated
 * copies, which are slower than a kernel. But a kernel's writes are hidden from a buffer that
 * watches its writes. */
static bool needs_kernel(const Maths *maths, const Array *array, const Packed *element)
{
    const Buffer *buffer = array->buffer;
    return (element->size == 8 || element->size == 16) &&
           (buffer->device->backend->runs_machine_code || maths_is_baking(maths)) &&
           !buffer_watches_writes(buffer) && !buffer->is_read_only &&
           array_address(array) % 8 == 0 &&
           !transfer_fill_is_one_command(array_span(array), element->bytes, element->size);
}

bool maths_fill(const Maths *maths, const Array *array, const Packed *element, Error *err)
{
    if (!needs_kernel(maths, array, element))
        return array_fill(array, element, maths->stream, err);
    const Type *word = type_scalar(TYPE_UINT64);
    Operand halves[] = { { .name = "even", .number.type = word },
                         { .name = "odd", .number.type = word } };
    memcpy(halves[0].number.bytes, element->bytes, word->size);
    memcpy(halves[1].number.bytes, (const char *)element->bytes + element->size - word->size,
           word->size);
    Array words = { .buffer = array->buffer,
                    .offset = array->offset,
                    .dtype = word,
                    .count = array_bytes(array) / word->size };
    Formula formula = FORMULA("i & 1 ? odd : even", halves, COUNT_OF(halves));
    if (!array_check_replayable(array, element, err))
        return false;
    if (maths_map(maths, &formula, MAP_PLAIN, &words, err))
        return pointer_refs_replace(array_span(array), element, err);
    /* With no compiler, the copies will do. */
    return err->kind == ERROR_UNAVAILABLE && array_fill(array, element, maths->stream, err);
}
