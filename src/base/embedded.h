/* Files that the build puts inside the binary; see cmake/Embed.cmake. */
#pragma once

#include <stddef.h>
#include <string.h>

/* A table of these ends with a NULL name. */
typedef struct {
    const char *name;
    const char *text; /* followed by a NUL */
    size_t size;
} EmbeddedFile;

/* Returns NULL if the table has no file of that name. */
static inline const EmbeddedFile *embedded_find(const EmbeddedFile *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}
