/* Fuzzes the reader of packs. No mutation would get past the checksum, so the input is read as it
 * is, and again with its header put right. It is also read as one program, which a mutation reaches
 * more easily that way. */
#include "fuzz.h"

#include "compiler/packs/packs.h"

static bool visit_pointer(void *count, const Type *pointer, size_t offset)
{
    (void)offset;
    return pointer->element && ++*(size_t *)count < KIB;
}

/* Walks the types as a launch would. */
static void use_types(const Program *program)
{
    for (size_t i = 0; i < program->kernel_count; i++) {
        const KernelInfo *kernel = &program->kernels[i];
        for (size_t j = 0; j < kernel->parameter_count; j++) {
            const Type *type = kernel->parameters[j].type;
            require(kernel->parameters[j].offset + type->size <= kernel->argument_size,
                    "a parameter lies within the arguments");
            if (type->size)
                type_visit_pointers(type, 0, visit_pointer, &(size_t){ 0 });
        }
    }
}

static void read_program(Bytes bytes)
{
    Error err;
    OwnedProgram *owned = pack_program_read(bytes, &err);
    if (!owned)
        return;
    use_types(&owned->program);
    require_round_trip(owned);
    Writer again = { 0 };
    pack_program_write(owned, &again);
    OwnedProgram *copy = pack_program_read(writer_bytes(&again), &err);
    require(copy != NULL, "a program that was read can be stored and read again");
    program_free(copy);
    writer_free(&again);
    program_free(owned);
}

static void read_pack(Bytes bytes)
{
    Packs packs = { 0 };
    Error err;
    if (!packs_add(&packs, bytes, &err))
        require(!packs.served.entries.count && !packs.is_in_use, "a refused pack adds nothing");
    const CompileRequest request = {
        .path = "k.cu", .arch = "sm_86", .any_arch = true, .driver_cuda_version = 12040
    };
    for (size_t i = 0; i < packs.served.entries.count; i++) {
        const PackEntry *entry = &packs.served.entries.items[i];
        read_program(entry->program);
        packs_choose(&packs, entry->key, &request, NULL, &err);
    }
    const char *found;
    const FileUse use = {
        .current = "/b", .folder = "/a/.", .given = "physics.cu", .path = "/b/physics.cu"
    };
    require(packs_find_file(&packs, &use, &found, &err), "a file can be looked for");
    require(packs_find_link(&packs, &use, &found, &err), "a file to link can be looked for");
    packs_free(&packs);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    read_pack((Bytes){ data, size });
    read_program((Bytes){ data, size });
    if (size < PACK_HEADER_SIZE)
        return 0;
    char *sealed = malloc(size);
    require(sealed != NULL, "the input is copied");
    memcpy(sealed, data, size);
    pack_seal(sealed, size);
    read_pack((Bytes){ sealed, size });
    free(sealed);
    return 0;
}
