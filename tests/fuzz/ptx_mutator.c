/* Mutates the inputs of the targets that read PTX. */
#include "fuzz.h"

#include <ctype.h>

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '%' || c == '$';
}

/* A name, a number or one modifier with its dot; else a single character. */
static Bytes random_word(Bytes text, unsigned *seed)
{
    const char *first = text.data + (size_t)rand_r(seed) % text.size, *end = first + 1;
    while ((is_in_word(*first) || *first == '.') && end < bytes_end(text) && is_in_word(*end))
        end++;
    while (first > text.data && is_in_word(*first) && (is_in_word(first[-1]) || first[-1] == '.'))
        first--;
    return bytes_between(first, end);
}

/* Few changes to single bytes get past the reader, so most mutations exchange whole words. */
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed)
{
    static const char others[] = "0 1 31 32 64 255 65536 2147483647 4294967295 4294967296 "
                                 "9223372036854775808 0xfd00000040000000 0xfe00000000000000 "
                                 "0xfe00026000000000 0xfc00000000000000 _ %p1 %rs1 %r1 "
                                 "%rd1 %f1 .pred .b8 .b16 .b32 .b64 .b128 .u8 .u16 .s8 .s32 .s64 "
                                 ".f16 .f16x2 .bf16 .tf32 .f32 "
                                 ".f64 .v2 .v4 .v8 .reg .param .local .shared .const .global "
                                 ".texref .extern .func .x .b0 .h1";
    if (!size || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    Bytes text = { data, size }, old = random_word(text, &seed);
    Bytes word = random_word(rand_r(&seed) % 2 ? text : bytes_of(others), &seed);
    Writer out = { 0 };
    writer_add(&out, bytes_between(data, rand_r(&seed) % 4 ? old.data : bytes_end(old)));
    writer_add(&out, word);
    writer_add(&out, bytes_between(bytes_end(old), bytes_end(text)));
    size = MIN(out.bytes.count, max_size);
    memcpy(data, writer_bytes(&out).data, size);
    writer_free(&out);
    return size;
}
