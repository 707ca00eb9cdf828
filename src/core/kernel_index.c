#include "core/kernel_index.h"

static int compare_names(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a == ' ')
            a++;
        while (*b == ' ')
            b++;
        if (*a != *b || !*a)
            return *a - *b;
    }
}

bool names_match(const char *a, const char *b)
{
    return !compare_names(a, b);
}

static int compare_keys(const void *a, const void *b)
{
    return compare_names(((const KernelKey *)a)->name, ((const KernelKey *)b)->name);
}

bool kernel_index_fill(KernelIndex *index, const Program *program)
{
    for (size_t i = 0; i < program->kernel_count; i++) {
        const KernelInfo *kernel = &program->kernels[i];
        if (!LIST_PUSH(*index, (KernelKey){ kernel->name, i }) ||
            (!names_match(kernel->name, kernel->symbol) &&
             !LIST_PUSH(*index, (KernelKey){ kernel->symbol, i })))
            return false;
    }
    if (index->count)
        qsort(index->items, index->count, sizeof *index->items, compare_keys);
    return true;
}

size_t kernel_index_find(const KernelIndex *index, const char *name, size_t *position)
{
    size_t first = 0, count = 0;
    for (size_t end = index->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_names(index->items[middle].name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (first + count < index->count && names_match(index->items[first + count].name, name))
        count++;
    *position = count ? index->items[first].position : 0;
    return count;
}
