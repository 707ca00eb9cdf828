#include "program/name_index.h"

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
    const NameKey *first = a, *second = b;
    int order = compare_names(first->name, second->name);
    return order ? order : COMPARE(first->position, second->position);
}

bool name_index_build(const Program *program, NameIndex *kernels, NameIndex *globals)
{
    if (!LIST_RESERVE(*kernels, 2 * program->kernel_count + 1) ||
        !LIST_RESERVE(*globals, program->global_count + 1))
        return false;
    for (size_t i = 0; i < program->kernel_count; i++) {
        const KernelInfo *kernel = &program->kernels[i];
        kernels->items[kernels->count++] = (NameKey){ kernel->name, i };
        if (!names_match(kernel->name, kernel->symbol))
            kernels->items[kernels->count++] = (NameKey){ kernel->symbol, i };
    }
    for (size_t i = 0; i < program->global_count; i++)
        globals->items[globals->count++] = (NameKey){ program->globals[i].name, i };
    qsort(kernels->items, kernels->count, sizeof(NameKey), compare_keys);
    qsort(globals->items, globals->count, sizeof(NameKey), compare_keys);
    return true;
}

size_t name_index_find(const NameIndex *index, const char *name, const NameKey **first)
{
    size_t start = 0, count = 0;
    for (size_t end = index->count; start < end;) {
        size_t middle = start + (end - start) / 2;
        if (compare_names(index->items[middle].name, name) < 0)
            start = middle + 1;
        else
            end = middle;
    }
    while (start + count < index->count && names_match(index->items[start + count].name, name))
        count++;
    *first = count ? &index->items[start] : NULL;
    return count;
}
