#include "os/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

void *os_pages_alloc(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    os_pages_prefer_huge(pages, size);
    return pages;
}

void os_pages_prefer_huge(void *memory, size_t size)
{
    enum { PAGE = 4096, WORTH_IT = 4 << 20 };
    size_t before_page = -(uintptr_t)memory % PAGE;
    if (size >= WORTH_IT)
        madvise((char *)memory + before_page, size - before_page, MADV_HUGEPAGE);
}

void os_pages_free(void *pages, size_t size)
{
    munmap(pages, size);
}

void os_keep_freed_memory(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
}
