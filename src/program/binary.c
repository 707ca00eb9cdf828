#include "program/binary.h"

#define LINK_ADVICE(suffix) "; to use its code, name the " suffix " file in link = { ... }"

static const struct {
    const char *magic, *explanation;
} kinds[] = {
    { MAGIC_FATBIN, "this is a fatbin, not source text; gpu.load and link = { ... } take a file "
                    "whose name ends in .fatbin" },
    { MAGIC_LTO_IR, "this is LTO IR, not source text" LINK_ADVICE(".ltoir") },
    { MAGIC_ARCHIVE, "this is an archive, not source text" LINK_ADVICE(".a") },
    { MAGIC_ELF, "this is machine code, not source text; gpu.load takes a file whose name ends in "
                 ".cubin, and link = { ... } takes an object file whose name ends in .o" },
};

/* Recognises UTF-16 by its byte order mark, or else by its first characters all being ASCII. */
static bool is_utf16(Bytes contents)
{
    enum { SAMPLE_SIZE = 16 };
    if (bytes_start_with(contents, "\xFF\xFE") || bytes_start_with(contents, "\xFE\xFF"))
        return true;
    const char *bytes = contents.data;
    size_t low = bytes[0] ? 0 : 1; /* which byte of each pair has the character */
    for (size_t i = 0; i + 1 < MIN(contents.size, SAMPLE_SIZE); i += 2)
        if (bytes[i + 1 - low] || bytes[i + low] < '\t' || bytes[i + low] > '~')
            return false;
    return contents.size > 1;
}

const char *binary_explain(Bytes contents)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (bytes_start_with(contents, kinds[i].magic))
            return kinds[i].explanation;
    if (!contents.size || !memchr(contents.data, '\0', contents.size))
        return NULL;
    return is_utf16(contents) ? "the source is in UTF-16, and so has NUL bytes; save it as UTF-8"
                              : "the source has a NUL byte, so it is not text";
}
