#include "compiler/link/task.h"

void link_task_encode(Writer *out, const LinkTask *task)
{
    put_toolkit(out, &task->toolkit);
    put_string(out, task->arch);
    put_strings(out, task->options, task->option_count);
    put_number(out, task->may_be_library);
    put_number(out, task->input_count);
    for (size_t i = 0; i < task->input_count; i++) {
        put_string(out, task->inputs[i].name);
        put_number(out, task->inputs[i].kind);
        put_bytes(out, task->inputs[i].contents);
    }
}

bool link_task_decode(LinkTask *task, Bytes bytes, Arena *arena)
{
    Cursor cursor = { .rest = bytes, .arena = arena };
    take_toolkit(&cursor, &task->toolkit);
    task->arch = take_string(&cursor);
    task->options = take_strings(&cursor, &task->option_count);
    task->may_be_library = take_number(&cursor);
    Input *inputs = take_array(&cursor, sizeof *inputs, &task->input_count);
    for (size_t i = 0; i < task->input_count; i++) {
        inputs[i].number = i + 1;
        inputs[i].name = take_string(&cursor);
        inputs[i].kind = (InputKind)take_number(&cursor);
        inputs[i].contents = take_aligned_bytes(&cursor);
    }
    task->inputs = inputs;
    return !cursor.failed;
}
