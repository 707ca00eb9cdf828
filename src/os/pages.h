/* Memory straight from the operating system. */
#pragma once

#include <stddef.h>

/* Returns zeroed, page-aligned memory that becomes resident when touched, or NULL. */
void *os_pages_alloc(size_t size);
void os_pages_free(void *pages, size_t size);

/* Call this for any block that is about to be filled. If it is large, filling then takes one page
 * fault for each 2 MiB, and not for each 4 KiB. */
void os_pages_prefer_huge(void *memory, size_t size);

/* Stops malloc from returning freed memory to the system. A process that allocates and frees much
 * memory again and again would otherwise fault the pages in each time. */
void os_keep_freed_memory(void);
