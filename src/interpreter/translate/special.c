/* Translates reads of special registers. Most are rows that the launch has already filled. */
#include "interpreter/translate/translator.h"

static const struct {
    const char *name;
    Bank bank;
    uint32_t row;
} rows[] = {
    { "%laneid", BANK_THREAD, THREAD_LANE },
    { "%warpid", BANK_THREAD, THREAD_WARP },
    { "%lanemask_eq", BANK_THREAD, THREAD_MASK_EQ },
    { "%lanemask_lt", BANK_THREAD, THREAD_MASK_LT },
    { "%lanemask_le", BANK_THREAD, THREAD_MASK_LE },
    { "%lanemask_gt", BANK_THREAD, THREAD_MASK_GT },
    { "%lanemask_ge", BANK_THREAD, THREAD_MASK_GE },
    { "%dynamic_smem_size", BANK_CONSTANT, CONSTANT_DYNAMIC_SHARED },
    { "%total_smem_size", BANK_CONSTANT, CONSTANT_TOTAL_SHARED },
    { "%envreg1", BANK_CONSTANT, CONSTANT_WORKSPACE_HIGH },
    { "%envreg2", BANK_CONSTANT, CONSTANT_WORKSPACE_LOW },
}, vectors[] = {
    { "%tid", BANK_THREAD, THREAD_INDEX },
    { "%ntid", BANK_CONSTANT, CONSTANT_BLOCK_DIM },
    { "%ctaid", BANK_BLOCK, BLOCK_INDEX },
    { "%nctaid", BANK_CONSTANT, CONSTANT_GRID_DIM },
};

static IrValue vector_element(Translator *t, Bytes name)
{
    if (name.size < 3 || name.data[name.size - 2] != '.')
        return (IrValue){ 0 };
    Bytes stem = { name.data, name.size - 2 };
    int axis = find_choice("x y z w r g b a", (Bytes){ name.data + name.size - 1, 1 });
    for (size_t i = 0; i < COUNT_OF(vectors) && axis >= 0; i++)
        if (bytes_are(stem, vectors[i].name))
            return axis % 4 == 3
                       ? word(t, 0)
                       : bank_rows(vectors[i].bank, vectors[i].row + (uint32_t)axis % 4, 1);
    return (IrValue){ 0 };
}

IrValue special_register(Translator *t, Bytes name)
{
    IrValue element = vector_element(t, name);
    if (element.rows)
        return element;
    /* A grid-wide barrier finds its workspace through %envreg1 and %envreg2. */
    t->kernel->uses_grid_workspace |= bytes_are(name, "%envreg1");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (bytes_are(name, rows[i].name))
            return bank_rows(rows[i].bank, rows[i].row, 1);
    if (bytes_are(name, "%nwarpid"))
        return literal(t, 2ULL * MAX_WARPS, 2);
    if (bytes_are(name, "%smid"))
        return literal(t, 0, 2);
    if (bytes_are(name, "%nsmid"))
        return literal(t, 1, 2);
    if (bytes_are(name, "%gridid"))
        return bank_rows(BANK_CONSTANT, CONSTANT_GRID_ID, 2);
    if (bytes_start_with(name, "%envreg"))
        return word(t, 0);
    if (find_choice("%clock %clock64 %globaltimer %globaltimer_lo", name) >= 0)
        return emit(t, (IrStep){ .code = OP_CLOCK });
    if (find_choice("%clock_hi %globaltimer_hi", name) >= 0)
        return high(emit(t, (IrStep){ .code = OP_CLOCK }));
    /* Cooperative groups keep the state of multi-warp tiles in reserved shared memory. */
    if (bytes_are(name, "%reserved_smem_offset_1"))
        return shared_address(t, NULL);
    fail(t, "%.*s is not declared, or is a special register that the CPU device lacks",
         PTX_TEXT_ARGUMENTS(name));
}
