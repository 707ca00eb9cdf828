#include "pack/records.h"

/* LEB128: seven bits in each byte, the lowest first, with the top bit set in all but the last. */
void record_code_number(RecordCoder *coder, uint64_t *number)
{
    if (coder->out) {
        uint64_t rest = *number;
        for (; rest > 0x7f; rest >>= 7)
            writer_add(coder->out, (Bytes){ &(char){ (char)(rest | 0x80) }, 1 });
        writer_add(coder->out, (Bytes){ &(char){ (char)rest }, 1 });
        return;
    }
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_integer(&coder->in, 1);
        *number |= (byte & 0x7f) << shift;
        if (byte <= 0x7f)
            return;
    }
    coder->in.failed = true;
}

static void *check_allocated(RecordCoder *coder, void *memory)
{
    coder->lacks_memory |= !memory;
    coder->in.failed |= !memory;
    return memory;
}

void *record_allocate(RecordCoder *coder, uint64_t count, size_t size)
{
    coder->in.failed |= count > coder->in.rest.size;
    return coder->in.failed ? NULL : check_allocated(coder, arena_alloc(coder->arena, count, size));
}

/* The member has 4 or 8 bytes. */
static void code_integer(RecordCoder *coder, void *member, size_t size)
{
    uint64_t number = size == sizeof(uint32_t) ? *(uint32_t *)member : *(uint64_t *)member;
    record_code_number(coder, &number);
    if (coder->out)
        return;
    coder->in.failed |= size == sizeof(uint32_t) && number > INT32_MAX;
    if (size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint64_t *)member = number;
}

static void code_flag(RecordCoder *coder, bool *flag)
{
    uint64_t number = *flag;
    record_code_number(coder, &number);
    if (!coder->out)
        *flag = number;
}

static void code_bytes(RecordCoder *coder, Bytes *bytes, bool copies)
{
    uint64_t size = bytes->size;
    record_code_number(coder, &size);
    if (coder->out) {
        writer_add(coder->out, *bytes);
        return;
    }
    *bytes = take_raw(&coder->in, size);
    if (copies && !coder->in.failed)
        bytes->data = check_allocated(coder, arena_copy(coder->arena, bytes->data, bytes->size));
}

static void code_text(RecordCoder *coder, const char **text, bool is_optional)
{
    bool is_present = !is_optional || *text;
    if (is_optional)
        code_flag(coder, &is_present);
    if (!is_present)
        return;
    Bytes bytes = bytes_of(coder->out && *text ? *text : "");
    code_bytes(coder, &bytes, true);
    if (!coder->out)
        *text = bytes.data;
}

static void code_list(RecordCoder *coder, const Column *column, char *record)
{
    size_t *count = (size_t *)(record + column->count_offset);
    char *items;
    code_integer(coder, count, sizeof *count);
    if (!coder->out) {
        items = record_allocate(coder, *count, column->size);
        memcpy(record + column->offset, (const void *)&items, sizeof items);
    }
    memcpy((void *)&items, record + column->offset, sizeof items);
    for (size_t i = 0; i < *count && !coder->in.failed; i++)
        record_code(coder, column->items, items + i * column->size);
}

void record_code(RecordCoder *coder, const Column *columns, void *record)
{
    for (const Column *column = columns; column->kind != COLUMN_END; column++) {
        void *member = (char *)record + column->offset;
        switch (column->kind) {
        case COLUMN_NUMBER:
            code_integer(coder, member, column->size);
            break;
        case COLUMN_FLAG:
            code_flag(coder, member);
            break;
        case COLUMN_TEXT:
        case COLUMN_OPTIONAL_TEXT:
            code_text(coder, (const char **)member, column->kind == COLUMN_OPTIONAL_TEXT);
            break;
        case COLUMN_BYTES:
        case COLUMN_VIEW:
            code_bytes(coder, member, column->kind == COLUMN_BYTES);
            break;
        case COLUMN_REFERENCE:
            coder->refer(coder, (const void **)member);
            break;
        default:
            code_list(coder, column, record);
        }
    }
}
