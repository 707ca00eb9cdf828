/* Fuzzes the reader of fatbins, for a GPU and for the CPU device. */
#include "fuzz.h"

#include "program/fatbin.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    for (int runs_machine_code = 0; runs_machine_code < 2; runs_machine_code++) {
        Program *program;
        Error err;
        if (program_from_fatbin((Bytes){ data, size }, "input", 80, runs_machine_code, &program,
                                &err))
            require_round_trip((OwnedProgram *)program);
        program_destroy(program);
    }
    return 0;
}
