/* Stores structs in a form that is the same on every machine. A table of columns describes each
 * struct, for both the writer and the reader. A table is part of the pack's format: a change to one
 * needs a new PACK_VERSION, and the reader must keep the old table for old packs. */
#pragma once

#include "base/bytes.h"

typedef enum {
    COLUMN_END,
    COLUMN_NUMBER,        /* an unsigned integer, an enum, or an int that is not negative */
    COLUMN_FLAG,          /* a bool */
    COLUMN_TEXT,          /* a string */
    COLUMN_OPTIONAL_TEXT, /* a string, or NULL */
    COLUMN_BYTES,         /* Bytes; the reader gives an aligned copy, followed by a NUL */
    COLUMN_VIEW,          /* Bytes; the reader points into its input */
    COLUMN_REFERENCE,     /* a pointer, which the coder's `refer` stores as a number */
    COLUMN_LIST,          /* a pointer to structs, with their count in another member */
} ColumnKind;

typedef struct Column {
    ColumnKind kind;
    size_t offset, size; /* for a list, the size is that of one item */
    size_t count_offset;
    const struct Column *items;
} Column;

#define COLUMN(form, Struct, member)                               \
    {                                                              \
        .kind = COLUMN_##form, .offset = offsetof(Struct, member), \
        .size = sizeof(__typeof__(((Struct *)0)->member))          \
    }
#define LIST_COLUMN(Struct, member, count, columns)                                        \
    {                                                                                      \
        COLUMN_LIST, offsetof(Struct, member), sizeof(__typeof__(*((Struct *)0)->member)), \
            offsetof(Struct, count), columns                                               \
    }
#define END_OF_COLUMNS     \
    {                      \
        .kind = COLUMN_END \
    }

/* With `out` it writes, and fails as out->failed. Otherwise it reads from `in`, allocates in the
 * arena, and fails as in.failed. Nothing that a failed reader has filled in may be used. */
typedef struct RecordCoder RecordCoder;
struct RecordCoder {
    Writer *out;
    Cursor in;
    Arena *arena;
    bool lacks_memory; /* that is why the reader failed */
    void (*refer)(RecordCoder *coder, const void **pointer);
};

/* Each of these writes its last argument, or reads into it. */
void record_code(RecordCoder *coder, const Column *columns, void *record);
void record_code_number(RecordCoder *coder, uint64_t *number);

/* Allocates zeroed items for a reader. Fails it, and returns NULL, if the rest of the input is too
 * short to hold so many, or if memory runs out. */
void *record_allocate(RecordCoder *coder, uint64_t count, size_t size);
