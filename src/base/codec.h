/* Serialises records, for messages between processes and for the cache.
 *
 * One function describes a record, by passing each of its fields to a codec_ function. If the codec
 * is an encoder, the fields are only read. If it is a decoder, they are filled in from the input,
 * and must be zero beforehand:
 *
 *     static void codec_folder(Codec *codec, Folder *folder)
 *     {
 *         codec_string(codec, &folder->path);
 *         File *files = CODEC_ARRAY(codec, folder->files, folder->file_count);
 *         for (size_t i = 0; i < folder->file_count; i++)
 *             CODEC_NUMBER(codec, files[i].size);
 *     }
 *
 * A decoder never reads past its input. Once it has failed, because the input is damaged or memory
 * ran out, it gives zeros, NULL strings, empty bytes and empty arrays. So test for failure once, at
 * the end. The encoding is in the machine's own byte order and has no version. */
#pragma once

#include "base/bytes.h"

/* An encoder is { .out = &writer }, and fails as writer.failed. A decoder is
 * { .in.rest = bytes, .arena = &arena }, and fails as in.failed. */
typedef struct {
    Writer *out;
    Cursor in;
    Arena *arena; /* owns the arrays and the copies that a decoder makes */
} Codec;

/* For a field that is an integer, an enum or a bool. */
#define CODEC_NUMBER(codec, field) \
    _Generic(field, bool : codec_bool, default : codec_raw)(codec, &(field), sizeof(field))
void codec_raw(Codec *codec, void *field, size_t size);
void codec_bool(Codec *codec, bool *field, size_t size);

/* Decoded bytes and strings point into the input, and end with a NUL. A string may be NULL. */
void codec_bytes(Codec *codec, Bytes *bytes);
void codec_string(Codec *codec, const char **string);
/* Decodes to an aligned copy in the arena, for libraries that read ELF structures in place. */
void codec_aligned_bytes(Codec *codec, Bytes *bytes);

/* For the two fields that hold an array. A decoder allocates zeroed items. Returns the items, each
 * of which the caller must then describe. */
#define CODEC_ARRAY(codec, items, count) \
    codec_array(codec, (void *)&(items), &(count), sizeof(__typeof__(*(items))))
void *codec_array(Codec *codec, void *items_pointer, size_t *count, size_t item_size);
/* Describes an array of strings, and its items too. */
void codec_strings(Codec *codec, const char *const **strings, size_t *count);
