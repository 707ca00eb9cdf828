/* A kernel moves the elements as unsigned "words", so that all the dtypes of one size share it. An
 * element that is wider than its word becomes one more axis. */
#include "maths/copy.h"

#include "core/memory/allocation.h"
#include "core/memory/array_write.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/strides.h"
#include "core/memory/transfer.h"
#include "maths/lazy.h"

#include <string.h>

enum { TO, FROM, MASK, MOST_ARRAYS };

static Span element_span(const Array *array, size_t index)
{
    return (Span){ array->buffer, array->offset + (size_t)array_element_offset(array, index),
                   array->dtype->size };
}

static bool is_one_word(const Type *dtype)
{
    return dtype->size == dtype->align && dtype->size <= sizeof(uint64_t);
}

/* Returns the widest word whose size divides the number. */
static const Type *word_dividing(uint64_t number)
{
    return type_scalar(number & 1   ? TYPE_UINT8
                       : number & 2 ? TYPE_UINT16
                       : number & 4 ? TYPE_UINT32
                                    : TYPE_UINT64);
}

/* Returns the widest word that divides the element, and the address and strides of both arrays. */
static const Type *choose_word(const Array *const *arrays, int rank, const Strides *strides)
{
    uint64_t bits = arrays[TO]->dtype->size;
    for (int i = TO; i <= FROM && arrays[i]; i++) {
        bits |= array_address(arrays[i]);
        for (int axis = 0; axis < rank; axis++)
            bits |= (uint64_t)strides[i].bytes[axis];
    }
    return word_dividing(bits);
}

/* Replaces each array that is not NULL with a view in words. The mask's view repeats it for each
 * word. With `ignores_sizes`, a word is no wider than the dtype's alignment, which every array of
 * it has. */
static bool view_as_words(const Array **arrays, bool ignores_sizes, View *views, Error *err)
{
    Shape shape = array_shape(arrays[TO]);
    Strides strides[MOST_ARRAYS] = { 0 };
    for (int i = 0; i < MOST_ARRAYS; i++)
        if (arrays[i])
            array_broadcast_strides(arrays[i], &shape, &strides[i]);
    axes_merge(&shape, strides, MOST_ARRAYS);
    if (shape.rank == ARRAY_MAX_RANK)
        return FAIL(err, ERROR_INVALID, "%s has too many separate axes to copy",
                    array_describe(arrays[TO]).text);
    const Type *word = choose_word(arrays, shape.rank, strides);
    if (ignores_sizes)
        word = word_dividing(word->size | arrays[TO]->dtype->align);
    shape.extents[shape.rank++] = (int64_t)(arrays[TO]->dtype->size / word->size);
    for (int i = 0; i < MOST_ARRAYS; i++) {
        if (!arrays[i])
            continue;
        views[i] = (View){ *arrays[i], shape, strides[i] };
        views[i].array.dtype = i == MASK ? arrays[i]->dtype : word;
        views[i].strides.bytes[shape.rank - 1] = i == MASK ? 0 : (int64_t)word->size;
        arrays[i] = view_finish(&views[i]);
    }
    return true;
}

bool maths_bake_assign(const Maths *maths, const Array *like, Error *err)
{
    if (is_one_word(like->dtype))
        return maths_bake_copy(maths, like, word_dividing(like->dtype->size), err);
    Array words = *like;
    words.rank = MIN(like->rank + 1, ARRAY_MAX_RANK);
    size_t size = word_dividing(like->dtype->align)->size;
    for (; size <= word_dividing(like->dtype->size)->size; size *= 2)
        if (!maths_bake_copy(maths, &words, word_dividing(size), err))
            return false;
    return true;
}

/* With no source array, the element is one word, which the kernel takes as an argument. */
static bool run(const Maths *maths, const Array *const *arrays, const Packed *element, Error *err)
{
    Operand operands[] = { { .name = "x", .array = arrays[FROM] },
                           { .name = "mask", .array = arrays[MASK] },
                           { .name = "old", .array = arrays[TO] } };
    if (!arrays[FROM]) {
        operands[0].number.type = arrays[TO]->dtype;
        memcpy(operands[0].number.bytes, element->bytes, element->size);
    }
    Formula formula = arrays[MASK] ? FORMULA("mask ? x : old", operands, COUNT_OF(operands))
                                   : FORMULA("x", operands, 1);
    return maths_map(maths, &formula, MAP_PLAIN, arrays[TO], err);
}

static bool move_words(const Maths *maths, const Assignment *assignment, const Array *from,
                       Error *err)
{
    const Array *arrays[] = { assignment->to, from, assignment->mask };
    if (from && array_is_lazy(from))
        return run(maths, arrays, NULL, err);
    View views[MOST_ARRAYS];
    if (is_one_word(assignment->to->dtype)) {
        for (int i = TO; i <= FROM && arrays[i]; i++) {
            views[i].array = *arrays[i];
            views[i].array.dtype = word_dividing(arrays[i]->dtype->size);
            arrays[i] = &views[i].array;
        }
    } else if (!maths_bake_assign(maths, assignment->to, err) ||
               !view_as_words(arrays, maths_uses_packs(maths) && assignment->mask, views, err)) {
        return false;
    }
    return run(maths, arrays, assignment->element, err);
}

static bool move_wide_element(const Maths *maths, const Assignment *assignment, Error *err)
{
    Array one = { .dtype = assignment->to->dtype, .count = 1 };
    if (!buffer_create(array_device(assignment->to), MEMORY_DEVICE, array_bytes(&one), &one.buffer,
                       err))
        return false;
    bool ok = transfer_write(array_span(&one), assignment->element->bytes, maths->stream, err) &&
              move_words(maths, assignment, &one, err);
    buffer_release(one.buffer);
    return ok;
}

static bool move_elements(const Maths *maths, const Assignment *assignment, Error *err)
{
    return assignment->from || is_one_word(assignment->to->dtype)
               ? move_words(maths, assignment, assignment->from, err)
               : move_wide_element(maths, assignment, err);
}

/* A kernel cannot write a __constant__, and an isolated device's backup of a variable follows only
 * copies. So the kernel works on a copy of the variable's bytes. */
static bool move_into_variable(const Maths *maths, Assignment assignment, Error *err)
{
    Span variable = array_footprint(assignment.to), copy = { .size = variable.size };
    if (!buffer_create(variable.buffer->device, MEMORY_DEVICE, copy.size, &copy.buffer, err))
        return false;
    Array staged = *assignment.to;
    staged.buffer = copy.buffer;
    staged.offset -= variable.offset;
    assignment.to = &staged;
    bool ok = transfer_copy(copy, variable, maths->stream, err) &&
              move_elements(maths, &assignment, err) &&
              transfer_copy(variable, copy, maths->stream, err);
    buffer_release(copy.buffer);
    return ok;
}

static bool has_references(const Array *array)
{
    return type_has_pointers(array->dtype) && pointer_refs_any_in(array_footprint(array));
}

static bool move_references(const Assignment *assignment, Error *err)
{
    const Array *to = assignment->to;
    Shape shape = array_shape(to);
    View view;
    const Array *from = assignment->from ? view_broadcast(&view, assignment->from, &shape) : NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < to->count; i++)
        ok = from ? pointer_refs_copy(element_span(to, i), element_span(from, i), err)
                  : pointer_refs_replace(element_span(to, i), assignment->element, err);
    return ok;
}

static bool assign_with_kernel(const Maths *maths, const Assignment *assignment, Error *err)
{
    const Array *to = assignment->to, *from = assignment->from;
    bool moves_references =
        has_references(to) || (from ? has_references(from) : assignment->element->ref_count);
    if (moves_references && assignment->mask)
        return FAIL(err, ERROR_INVALID,
                    "cannot assign through a mask to %s, since pointers to arrays would be stored "
                    "or overwritten; a:field(name) gives a field that has none",
                    array_describe(to).text);
    return array_check_replayable(to, assignment->element, err) &&
           (to->buffer->is_variable ? move_into_variable(maths, *assignment, err)
                                    : move_elements(maths, assignment, err)) &&
           (!moves_references || move_references(assignment, err));
}

/* Gives a pack what the assignment would need if its arrays had strides. */
static bool bake_for_strides(const Maths *maths, const Assignment *assignment, Error *err)
{
    const Array *to = assignment->to;
    if (assignment->from || !is_one_word(to->dtype))
        return maths_bake_assign(maths, to, err);
    Operand word = { .name = "x", .number.type = word_dividing(to->dtype->size) };
    return maths_bake_map(maths, &FORMULA("x", &word, 1), to, word.number.type, err);
}

bool maths_assign(const Maths *maths, const Assignment *assignment, Error *err)
{
    const Array *to = assignment->to, *from = assignment->from;
    bool is_one_span = !to->strides && !assignment->mask;
    if (is_one_span && maths_is_baking(maths) && !(from && array_is_lazy(from)) &&
        !bake_for_strides(maths, assignment, err))
        return false;
    if (is_one_span && !from)
        return maths_fill(maths, to, assignment->element, err);
    if (is_one_span && !from->strides && from->count == to->count && !array_is_lazy(from))
        return array_copy(to, from, maths->stream, err);
    return !array_bytes(to) || assign_with_kernel(maths, assignment, err);
}
