/* An entry of the compile cache. Its checksum is skipped, since no mutation would get past it. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Cursor entry = { .rest = { data, size } };
    take_number(&entry);
    OwnedProgram *owned = program_decode(entry.rest);
    if (owned)
        require_round_trip(owned);
    program_free(owned);
    return 0;
}
