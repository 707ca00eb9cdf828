/* An array as the file formats see it: bytes in C order, which are copied a chunk at a time. So a
 * format need not know which device holds the array, and needs no memory for all of it. */
#pragma once

#include "core/memory/array.h"
#include "os/file.h"

#define CONTENTS_CHUNK (4 * MIB)
#define CONTENTS_MOST_NUMBERS 1024 /* the most that one call of a NumberVisitor gets */

/* A Mover copies between `bytes` and a part of an array or file. A reader fills `bytes`, and a
 * writer stores them. `move` returns false, and sets `err`, if the copy fails. */
typedef bool MoveFunction(const void *user, size_t offset, void *bytes, size_t size, Error *err);

typedef struct {
    MoveFunction *move;
    const void *user;
    char *in_place; /* the array's memory, if the host can use it directly; otherwise NULL */
} Mover;

typedef struct {
    const Type *dtype;
    size_t count;
    int rank;
    int64_t extents[ARRAY_MAX_RANK + 1];
    bool has_lanes;   /* the last axis is that of a vector dtype */
    Description name; /* the array as messages name it */
    Span span;
    Stream *stream;
    char *in_place; /* as in Mover */
} Contents;

/* The result borrows the array and the stream. A vector dtype becomes a last axis, so that
 * float3[n] is seen as float32[n, 3]. */
bool contents_of(const Array *array, Stream *stream, Contents *out, Error *err);
/* Returns a Mover that stores into the array, and borrows `contents`. */
Mover contents_writer(const Contents *contents);

/* These give all the elements to a visitor, in order and in chunks. They return false as soon as a
 * read or the visitor fails. contents_visit_numbers requires a scalar dtype. */
typedef bool ByteVisitor(void *user, const void *bytes, size_t size, Error *err);
typedef bool NumberVisitor(void *user, const double *values, size_t count, Error *err);
bool contents_visit_bytes(const Contents *contents, ByteVisitor *visit, void *user, Error *err);
bool contents_visit_numbers(const Contents *contents, NumberVisitor *visit, void *user, Error *err);

/* Appends the elements' bytes to a file. */
bool contents_write(const Contents *contents, OsDraft *draft, Error *err);

/* For the formats that save any shape. The first fails if a vector's axis takes the rank past what
 * could be read back. The second always fails, saying why the pointer type cannot be saved. */
bool contents_check_rank(const Contents *contents, Error *err);
bool contents_refuse_pointer(const Type *pointer, Error *err);
