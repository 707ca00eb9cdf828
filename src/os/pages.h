/* Memory straight from the operating system. */
#ifndef GPULUA_OS_PAGES_H
#define GPULUA_OS_PAGES_H

#include <stddef.h>

/* Zeroed and page-aligned, and resident only once touched. NULL if there is no room. */
void *os_pages_alloc(size_t size);
void os_pages_free(void *pages, size_t size);

/* For any large block that is about to be filled: a fault per 2 MiB rather than per 4 KiB. */
void os_pages_prefer_huge(void *memory, size_t size);

/* Makes malloc keep what is freed, for a process that allocates much and frees it again and again.
 * Otherwise each round faults its pages in anew. */
void os_keep_freed_memory(void);

#endif
