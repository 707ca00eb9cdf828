#include "program/builder.h"

#include "base/hash.h"
#include "program/names.h"

OwnedProgram *program_create(void)
{
    OwnedProgram *owned = calloc(1, sizeof *owned);
    TypeSet *types = owned ? type_set_create() : NULL;
    if (!types) {
        free(owned);
        return NULL;
    }
    owned->types = types;
    owned->program = (Program){ .cubin = bytes_of(""), .ptx = bytes_of(""), .log = "" };
    return owned;
}

void program_free(OwnedProgram *owned)
{
    if (!owned)
        return;
    type_set_release(owned->types);
    arena_free(&owned->arena);
    free(owned);
}

void program_destroy(Program *program)
{
    program_free((OwnedProgram *)program);
}

bool program_read_ptx(const Program *program, PtxModule *module, Error *err)
{
    return ptx_module_read(module, program->ptx, err);
}

/* Copies the model into the program's types. A NULL name means that memory ran out. */
static const Type *keep_type(OwnedProgram *owned, Type model)
{
    model.set = owned->types;
    return model.name ? (const Type *)arena_copy(&model.set->arena, &model, sizeof model) : NULL;
}

const Type *program_untyped(OwnedProgram *owned, size_t size, size_t align)
{
    Type model = { .kind = TYPE_BYTES, .size = size, .align = align, .untyped = true };
    const Type *integer = type_integer(size, true);
    if (integer && size == align)
        model.kind = integer->kind;
    model.any_sign = model.kind != TYPE_BYTES;
    model.name = model.any_sign ? arena_format(&owned->types->arena, "b%zu", 8 * size)
                                : arena_format(&owned->types->arena, "b8[%zu]", size);
    return keep_type(owned, model);
}

const Type *program_surface(OwnedProgram *owned)
{
    static const char name[] = "cudaSurfaceObject_t";
    const Type *element =
        keep_type(owned, (Type){ .kind = TYPE_SURFACE, .name = name, .align = 1 });
    return element ? keep_type(owned, (Type){ .kind = TYPE_POINTER,
                                              .name = name,
                                              .size = sizeof(uint64_t),
                                              .align = sizeof(uint64_t),
                                              .element = element })
                   : NULL;
}

const Type *program_array(OwnedProgram *owned, const Type *element, size_t count)
{
    if (!element)
        return NULL;
    const char *name = arena_format(&owned->types->arena, "%s[%zu]", type_c_name(element), count);
    return keep_type(owned, (Type){ .kind = TYPE_ARRAY,
                                    .name = name,
                                    .size = count * element->size,
                                    .align = element->align,
                                    .element = element,
                                    .count = count,
                                    .untyped = true });
}

const char *program_parameter_number(OwnedProgram *owned, size_t index)
{
    return arena_format(&owned->arena, "#%zu", index + 1);
}

bool program_name_global(OwnedProgram *owned, GlobalInfo *global, const char *symbol)
{
    global->symbol = arena_format(&owned->arena, "%s", symbol);
    global->is_hidden = symbol_is_function_static(symbol) || symbol_is_nvccs_static(symbol) ||
                        symbol_is_virtual_table(symbol);
    global->name = global->is_hidden ? symbol_lasting_part(&owned->arena, symbol)
                                     : symbol_name(&owned->arena, symbol);
    return global->symbol && global->name;
}

uint64_t program_hash_initial_bytes(Bytes bytes)
{
    while (bytes.size && !bytes_end(bytes)[-1])
        bytes.size--;
    return bytes.size ? XXH3_64bits(bytes.data, bytes.size) : 0;
}

bool program_add_initial_address(OwnedProgram *owned, GlobalInfo *global, InitialAddress address)
{
    bool is_code = address.is_function || symbol_is_the_compilers(address.target);
    global->points_to_code |= is_code;
    global->points_to_variables |= !is_code;

    /* Literals are numbered in order, so an edit elsewhere changes their names. A literal is
     * therefore hashed by its contents, and any other target by its name. */
    bool is_literal = is_code && !address.is_function && !symbol_is_virtual_table(address.target);
    const char *name = symbol_lasting_part(&owned->arena, address.target);
    if (!name)
        return false;
    const uint64_t facts[] = { address.offset, address.addend, is_code ? 0 : address.target_size,
                               program_hash_initial_bytes(is_literal ? address.target_bytes
                                                                     : bytes_of(name)) };
    global->initial_hash = XXH3_64bits_withSeed(facts, sizeof facts, global->initial_hash);
    return true;
}
