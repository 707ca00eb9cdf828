/* Several .ptx files, each starting at a .version line: reading their symbols, and joining them. */
#include "fuzz.h"

#include "compiler/link/linker.h"
#include "compiler/link/task.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Input inputs[4];
    LinkTask task = { .arch = "compute_80", .inputs = inputs, .may_be_library = size % 2 };
    for (Bytes rest = { data, size }; rest.size && task.input_count < COUNT_OF(inputs);) {
        const char *end = bytes_find(bytes_between(rest.data + 1, bytes_end(rest)), ".version");
        Bytes file = end ? bytes_between(rest.data, end) : rest;
        inputs[task.input_count++] =
            (Input){ .name = "fuzz.ptx", .kind = INPUT_PTX, .contents = file };
        rest = bytes_between(bytes_end(file), bytes_end(rest));
    }
    Writer encoded = { 0 };
    link_task_encode(&encoded, &task);
    OwnedProgram *owned = program_create();
    Error err;
    if (size && owned && linker_run(writer_bytes(&encoded), owned, &err))
        require_round_trip(owned);
    program_free(owned);
    writer_free(&encoded);
    return 0;
}
