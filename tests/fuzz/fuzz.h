/* What the fuzz targets share. */
#pragma once

#include "compiler/source/request.h"
#include "program/builder.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed);
/* Weak, because replay.c is linked without libFuzzer. */
__attribute__((weak)) size_t LLVMFuzzerMutate(char *data, size_t size, size_t max_size);

static inline void require(bool holds, const char *claim)
{
    if (!holds) {
        fprintf(stderr, "it is not true that %s\n", claim);
        abort();
    }
}

/* Encodes and decodes the program. That reads each string and type, so the sanitizers see a bad
 * one. */
static inline void require_round_trip(const OwnedProgram *owned)
{
    Writer first = { 0 }, second = { 0 };
    program_encode(&first, owned);
    OwnedProgram *copy = program_decode(writer_bytes(&first));
    require(copy != NULL, "an encoded program decodes");
    program_encode(&second, copy);
    require(first.bytes.count == second.bytes.count &&
                !memcmp(first.bytes.items, second.bytes.items, first.bytes.count),
            "the decoded program is the same");
    program_free(copy);
    writer_free(&first);
    writer_free(&second);
}
