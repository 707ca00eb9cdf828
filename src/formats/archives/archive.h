/* Files that hold arrays by name: .safetensors and .npz. A function that takes an Error returns
 * false and sets it on failure. The message gives the cause; the caller names the file. */
#pragma once

#include "base/bytes.h"
#include "formats/stored.h"

typedef struct {
    const char *name;
    uint64_t start, end; /* the bytes of the file that it takes up */
    const void *details; /* the format's own */
} ArchiveEntry;

typedef struct ArchiveFormat ArchiveFormat;

/* A zeroed Archive is closed. */
typedef struct {
    const ArchiveFormat *format;
    const OsReader *file;
    LIST(ArchiveEntry) entries; /* in the order of the file */
    Arena arena;
    void *state; /* the format's own */
} Archive;

typedef struct {
    const char *name;
    Contents contents;
} NamedArray;

typedef struct {
    const char *path;
    NamedArray *arrays; /* their names differ; saving reorders them */
    size_t count;
    bool compress; /* only if the format can */
} ArchiveSaving;

struct ArchiveFormat {
    const char *suffix;
    bool can_compress;
    /* Adds the entries in any order, and checks that each lies within the file. */
    bool (*list)(Archive *archive, Error *err);
    /* Checks the entries' places once they are sorted and known not to overlap. It may be NULL. */
    bool (*check_places)(const Archive *archive, Error *err);
    bool (*describe)(Archive *archive, const ArchiveEntry *entry, StoredArray *out, Error *err);
    void (*free_state)(void *state);
    /* Refuses an array, or a name, that the format cannot hold. */
    bool (*check_array)(const NamedArray *array, Error *err);
    bool (*write)(const ArchiveSaving *saving, OsDraft *draft, Error *err);
};

extern const ArchiveFormat safetensors_format, npz_format;

#define ARCHIVE_SIGNATURE_SIZE 9

/* Returns the format of a file that starts with these bytes, or NULL. */
const ArchiveFormat *archive_format_of_start(const char start[ARCHIVE_SIGNATURE_SIZE]);
/* Returns the format that the path's suffix names, or NULL. */
const ArchiveFormat *archive_format_of_path(const char *path);

/* Lists the entries, and refuses any that overlap or share a name. The archive borrows the file.
 * Call archive_close afterwards, even after a failure. */
bool archive_open(Archive *archive, const ArchiveFormat *format, const OsReader *file, Error *err);
/* Gives an entry's dtype, shape and elements, or says why it is not an array that can be read. The
 * elements can be read once, before the next call. Call stored_release afterwards, even after a
 * failure. */
bool archive_describe(Archive *archive, const ArchiveEntry *entry, StoredArray *out, Error *err);
void archive_close(Archive *archive);

/* Writes the arrays, and replaces any old file atomically. Here the message names the file. A
 * failure leaves an existing file as it was. */
bool archive_save(const ArchiveFormat *format, const ArchiveSaving *saving, Error *err);

/* For the formats' `list`. It copies the name. */
bool archive_add(Archive *archive, Bytes name, uint64_t start, uint64_t end, const void *details,
                 Error *err);
