/* Every read of the image is checked against its bounds. A read that fails marks the file as
 * damaged and gives zeros, so the mark is tested once, at the end. The static functions that
 * read into the program return false only when memory runs out. */
#include "program/cubin.h"

#include "program/names.h"

#include <elf.h>

enum {
    SYMBOL_IS_ENTRY = 0x10,  /* a flag in st_other: the function is a kernel */
    SYMBOL_IS_SHARED = 0x40, /* a flag in st_other: the variable is __shared__ */
    SYMBOL_CUDA_OBJECT = 13, /* a symbol type that some variables have in place of STT_OBJECT */
    SECTION_NV_INFO = SHT_LOPROC,
    SECTION_NV_GLOBAL = SHT_LOPROC + 7, /* this and the next have no bytes in the file */
    SECTION_NV_SHARED = SHT_LOPROC + 10,
    FORMAT_SIZED = 4, /* the format of an attribute that has a size and then bytes */
    ATTRIBUTE_REQUIRED_BLOCK = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_STACK_SIZE = 0x12, /* includes the frames of the functions that it calls */
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
    ATTRIBUTE_GRID_COUNTS_CLUSTERS = 0x5b,
    MAX_ARGUMENT_BYTES = 32764,
};

/* Where the loader is to store the address of a symbol, plus the addend. */
typedef struct {
    uint64_t section, offset;
    uint64_t symbol, addend;
} ElfRelocation;

typedef struct {
    OwnedProgram *owned;
    Bytes image;
    Elf64_Ehdr header;
    Elf64_Shdr symbols;
    Bytes *attributes;               /* for each section of code, its kernel's attributes */
    LIST(ElfRelocation) relocations; /* sorted by section, then by offset */
    bool is_damaged;                 /* once this is set, every read gives zeros */
} Elf;

static Bytes part(Elf *elf, Bytes whole, uint64_t offset, uint64_t size)
{
    elf->is_damaged |= offset > whole.size || size > whole.size - offset;
    return elf->is_damaged ? bytes_of("") : (Bytes){ whole.data + offset, size };
}

static void copy_part(Elf *elf, void *out, Bytes whole, uint64_t offset, size_t size)
{
    Bytes bytes = part(elf, whole, offset, size);
    memset(out, 0, size);
    memcpy(out, bytes.data, bytes.size);
}

static Elf64_Shdr section_at(Elf *elf, size_t index)
{
    Elf64_Shdr section;
    Bytes table = part(elf, elf->image, elf->header.e_shoff, elf->header.e_shnum * sizeof section);
    copy_part(elf, &section, table, index * sizeof section, sizeof section);
    return section;
}

static Bytes contents(Elf *elf, Elf64_Shdr section)
{
    bool is_empty = section.sh_type == SHT_NOBITS || section.sh_type == SECTION_NV_GLOBAL ||
                    section.sh_type == SECTION_NV_SHARED;
    return is_empty ? bytes_of("") : part(elf, elf->image, section.sh_offset, section.sh_size);
}

static const char *string_at(Elf *elf, size_t table_index, size_t offset)
{
    Bytes table = contents(elf, section_at(elf, table_index));
    elf->is_damaged |= offset >= table.size || bytes_end(table)[-1];
    return elf->is_damaged ? "" : table.data + offset;
}

static const char *section_name(Elf *elf, Elf64_Shdr section)
{
    return string_at(elf, elf->header.e_shstrndx, section.sh_name);
}

static size_t symbol_count(Elf *elf)
{
    return contents(elf, elf->symbols).size / sizeof(Elf64_Sym);
}

static Elf64_Sym symbol_at(Elf *elf, uint64_t index)
{
    Elf64_Sym symbol;
    copy_part(elf, &symbol, contents(elf, elf->symbols), index * sizeof symbol, sizeof symbol);
    return symbol;
}

static const char *name_of(Elf *elf, Elf64_Sym symbol)
{
    return string_at(elf, elf->symbols.sh_link, symbol.st_name);
}

static int compare_places(const void *a, const void *b)
{
    const ElfRelocation *first = a, *second = b;
    int order = COMPARE(first->section, second->section);
    return order ? order : COMPARE(first->offset, second->offset);
}

static bool add_relocations(Elf *elf, Elf64_Shdr section)
{
    Bytes table = contents(elf, section);
    size_t stride = section.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    for (size_t at = 0; at + stride <= table.size; at += stride) {
        Elf64_Rela entry = { 0 };
        copy_part(elf, &entry, table, at, stride);
        ElfRelocation relocation = { section.sh_info, entry.r_offset, ELF64_R_SYM(entry.r_info),
                                     (uint64_t)entry.r_addend };
        if (!LIST_PUSH(elf->relocations, relocation))
            return false;
    }
    /* Only tables that overlap can hold more than the file has room for. */
    elf->is_damaged |= elf->relocations.count > elf->image.size / sizeof(Elf64_Rel);
    return true;
}

static bool index_sections(Elf *elf)
{
    size_t count = elf->header.e_shnum;
    elf->attributes = calloc(count + 1, sizeof(Bytes));
    bool ok = elf->attributes != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        Elf64_Shdr section = section_at(elf, i);
        if (section.sh_type == SHT_REL || section.sh_type == SHT_RELA)
            ok = add_relocations(elf, section);
        else if (section.sh_type == SECTION_NV_INFO && section.sh_info < count)
            elf->attributes[section.sh_info] = contents(elf, section);
    }
    if (elf->relocations.count)
        qsort(elf->relocations.items, elf->relocations.count, sizeof(ElfRelocation),
              compare_places);
    return ok;
}

/* attribute = format:1 name:1 (size:2 bytes | value:2) */
static bool next_attribute(Cursor *cursor, uint64_t *name, Cursor *value)
{
    if (!cursor->rest.size || cursor->failed)
        return false;
    uint64_t format = take_integer(cursor, 1);
    *name = take_integer(cursor, 1);
    uint64_t size = take_integer(cursor, 2);
    *value = (Cursor){ .rest = take_raw(cursor, format == FORMAT_SIZED ? size : 0) };
    return true;
}

static bool is_parameter(uint64_t attribute)
{
    return attribute == ATTRIBUTE_PARAMETER || attribute == ATTRIBUTE_LARGE_PARAMETER;
}

/* parameter = index:4 ordinal:2 offset:2 size-and-flags:4 */
static bool read_parameter(Elf *elf, uint64_t attribute, Cursor value, KernelInfo *kernel)
{
    Parameter *parameters = (Parameter *)kernel->parameters;
    take_integer(&value, 4);
    size_t ordinal = take_integer(&value, 2);
    size_t offset = take_integer(&value, 2);
    uint64_t packed = take_integer(&value, 4);
    size_t size = attribute == ATTRIBUTE_PARAMETER ? packed >> 18 : packed & 0xffff;
    if (value.failed || ordinal >= kernel->parameter_count || parameters[ordinal].type || !size ||
        offset + size > MAX_ARGUMENT_BYTES) {
        elf->is_damaged = true;
        return true;
    }
    size_t align = offset % size ? 1 : MIN(size & -size, 16);
    parameters[ordinal] = (Parameter){ .name = program_parameter_number(elf->owned, ordinal),
                                       .type = program_untyped(elf->owned, size, align),
                                       .offset = offset };
    kernel->argument_size = MAX(kernel->argument_size, offset + size);
    return parameters[ordinal].name && parameters[ordinal].type;
}

static bool read_kernel(Elf *elf, Elf64_Sym symbol, const char *name, KernelInfo *kernel)
{
    size_t code = symbol.st_shndx;
    elf->is_damaged |= code >= elf->header.e_shnum || !elf->attributes[code].data;
    Bytes attributes = elf->is_damaged ? bytes_of("") : elf->attributes[code];
    uint64_t attribute;
    Cursor cursor = { .rest = attributes }, value;
    while (next_attribute(&cursor, &attribute, &value)) {
        kernel->parameter_count += is_parameter(attribute);
        kernel->grid_counts_clusters |= attribute == ATTRIBUTE_GRID_COUNTS_CLUSTERS;
        if (attribute != ATTRIBUTE_REQUIRED_BLOCK)
            continue;
        kernel->required_block.x = (uint32_t)take_integer(&value, 4);
        kernel->required_block.y = (uint32_t)take_integer(&value, 4);
        kernel->required_block.z = (uint32_t)take_integer(&value, 4);
    }
    elf->is_damaged |= cursor.failed;

    Arena *arena = &elf->owned->arena;
    kernel->symbol = name;
    kernel->name = symbol_name(arena, name);
    kernel->parameters = arena_alloc(arena, kernel->parameter_count, sizeof(Parameter));
    bool ok = kernel->name && kernel->parameters;
    cursor = (Cursor){ .rest = attributes };
    while (ok && !elf->is_damaged && next_attribute(&cursor, &attribute, &value))
        ok = !is_parameter(attribute) || read_parameter(elf, attribute, value, kernel);
    return ok;
}

/* Returns no bytes for a symbol that is defined elsewhere, or whose initial value is all zeros. */
static Bytes initial_bytes(Elf *elf, Elf64_Sym symbol)
{
    Bytes home = symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= elf->header.e_shnum
                     ? bytes_of("")
                     : contents(elf, section_at(elf, symbol.st_shndx));
    return home.size ? part(elf, home, symbol.st_value, symbol.st_size) : home;
}

/* Returns the index of the first relocation at or after the start of the variable. */
static size_t first_relocation(const Elf *elf, Elf64_Sym variable)
{
    const ElfRelocation start = { .section = variable.st_shndx, .offset = variable.st_value };
    size_t low = 0;
    for (size_t high = elf->relocations.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_places(&elf->relocations.items[middle], &start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_initial_value(Elf *elf, Elf64_Sym variable, GlobalInfo *global)
{
    global->initial_hash = program_hash_initial_bytes(initial_bytes(elf, variable));
    for (size_t i = first_relocation(elf, variable); i < elf->relocations.count; i++) {
        const ElfRelocation *relocation = &elf->relocations.items[i];
        uint64_t offset = relocation->offset - variable.st_value;
        if (relocation->section != variable.st_shndx || offset >= variable.st_size)
            break;
        Elf64_Sym target = symbol_at(elf, relocation->symbol);
        bool is_function = ELF64_ST_TYPE(target.st_info) == STT_FUNC;
        InitialAddress address = { .offset = offset,
                                   .target = name_of(elf, target),
                                   .addend = relocation->addend,
                                   .is_function = is_function,
                                   .target_size = target.st_size,
                                   .target_bytes =
                                       is_function ? bytes_of("") : initial_bytes(elf, target) };
        if (!program_add_initial_address(elf->owned, global, address))
            return false;
    }
    return true;
}

static bool read_global(Elf *elf, Elf64_Sym symbol, const char *name, GlobalInfo *global)
{
    elf->is_damaged |= symbol.st_size > section_at(elf, symbol.st_shndx).sh_size;
    global->type = program_array(elf->owned, type_scalar(TYPE_UINT8), symbol.st_size);
    return global->type && program_name_global(elf->owned, global, name) &&
           read_initial_value(elf, symbol, global);
}

static bool holds_variables(Elf *elf, Elf64_Shdr section)
{
    const char *name = section_name(elf, section);
    return starts_with(name, ".nv.global") || !strcmp(name, ".nv.constant3");
}

static bool is_kernel(Elf64_Sym symbol)
{
    return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & SYMBOL_IS_ENTRY) &&
           symbol.st_shndx != SHN_UNDEF;
}

static bool is_global(Elf *elf, Elf64_Sym symbol, const char *name)
{
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if ((type != STT_OBJECT && type != SYMBOL_CUDA_OBJECT) || !symbol.st_size ||
        symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= elf->header.e_shnum ||
        symbol_is_the_compilers(name))
        return false;
    return holds_variables(elf, section_at(elf, symbol.st_shndx));
}

static bool read_symbols(Elf *elf)
{
    Program *program = &elf->owned->program;
    size_t count = symbol_count(elf);
    KernelInfo *kernels = arena_alloc(&elf->owned->arena, count, sizeof *kernels);
    GlobalInfo *globals = arena_alloc(&elf->owned->arena, count, sizeof *globals);
    program->kernels = kernels;
    program->globals = globals;

    bool ok = kernels && globals;
    for (size_t i = 0; ok && !elf->is_damaged && i < count; i++) {
        Elf64_Sym symbol = symbol_at(elf, i);
        const char *name = name_of(elf, symbol);
        program->prints |= !strcmp(name, "vprintf");
        if (is_kernel(symbol))
            ok = read_kernel(elf, symbol, name, &kernels[program->kernel_count++]);
        else if (is_global(elf, symbol, name))
            ok = read_global(elf, symbol, name, &globals[program->global_count++]);
    }
    return ok;
}

/* The driver takes an image without its size, so everything that it will read is checked here. */
static Elf open_elf(Bytes image)
{
    Elf elf = { .image = image };
    const Elf64_Ehdr *header = &elf.header;
    copy_part(&elf, &elf.header, image, 0, sizeof elf.header);
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_at(&elf, i);
        contents(&elf, section);
        section_name(&elf, section);
        if (section.sh_type == SHT_SYMTAB)
            elf.symbols = section;
    }
    part(&elf, image, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize);
    elf.is_damaged |=
        header->e_shentsize != sizeof elf.symbols || elf.symbols.sh_type != SHT_SYMTAB;
    return elf;
}

bool cubin_read(OwnedProgram *owned, Bytes image, Error *err)
{
    Elf elf = open_elf(image);
    if (image.size >= sizeof elf.header &&
        (elf.header.e_machine != EM_CUDA || elf.header.e_ident[EI_CLASS] != ELFCLASS64))
        return FAIL(err, ERROR_INVALID, "it is an ELF file, but not a cubin");
    elf.owned = owned;
    owned->program.cubin = image;
    bool has_memory = index_sections(&elf) && read_symbols(&elf);
    free(elf.attributes);
    LIST_FREE(elf.relocations);
    if (!has_memory)
        return FAIL_NO_MEMORY(err);
    return !elf.is_damaged || FAIL(err, ERROR_INVALID, "the cubin is truncated or damaged");
}

/* An undefined weak symbol may stay undefined, so it does not count as an import. */
static Linkage linkage_of(Elf64_Sym symbol)
{
    bool is_defined = symbol.st_shndx != SHN_UNDEF;
    if (ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL)
        return is_defined ? LINKAGE_STRONG : LINKAGE_IMPORTED;
    return is_defined && ELF64_ST_BIND(symbol.st_info) == STB_WEAK ? LINKAGE_WEAK : LINKAGE_LOCAL;
}

static bool is_linkable(Elf64_Sym symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    return (type == STT_FUNC || type == STT_OBJECT || type == SYMBOL_CUDA_OBJECT) &&
           !(symbol.st_other & SYMBOL_IS_SHARED);
}

bool cubin_visit_symbols(Bytes image, CubinVisitor *visit, void *user)
{
    Elf elf = open_elf(image);
    for (size_t i = 0; i < symbol_count(&elf); i++) {
        Elf64_Sym symbol = symbol_at(&elf, i);
        if (is_linkable(symbol) && !visit(user, name_of(&elf, symbol), linkage_of(symbol)))
            return false;
    }
    return true;
}

/* Returns the attributes of the whole file, as opposed to those in one kernel's own section. */
static Bytes common_attributes(Elf *elf)
{
    for (size_t i = 0; i < elf->header.e_shnum; i++)
        if (!strcmp(section_name(elf, section_at(elf, i)), ".nv.info"))
            return contents(elf, section_at(elf, i));
    return bytes_of("");
}

/* figure = symbol:4 value:4
 * A recursive kernel's stack size is unknown, and is recorded as all ones. */
bool program_kernel_resources(const Program *program, const KernelInfo *kernel,
                              KernelResources *out)
{
    Elf elf = open_elf(program->cubin);
    *out = (KernelResources){ 0 };
    uint64_t name;
    for (Cursor cursor = { .rest = common_attributes(&elf) }, value;
         next_attribute(&cursor, &name, &value);) {
        bool is_size = name == ATTRIBUTE_FRAME_SIZE || name == ATTRIBUTE_STACK_SIZE;
        if ((!is_size && name != ATTRIBUTE_REGISTERS) ||
            strcmp(name_of(&elf, symbol_at(&elf, take_integer(&value, 4))), kernel->symbol) != 0)
            continue;
        uint32_t figure = (uint32_t)take_integer(&value, 4);
        if (!is_size)
            out->registers = figure;
        else if (figure != UINT32_MAX)
            out->local_size = MAX(out->local_size, figure);
    }
    return out->registers > 0;
}

uint64_t cubin_variable_bytes(Bytes image)
{
    Elf elf = open_elf(image);
    uint64_t total = 0;
    for (size_t i = 0; i < elf.header.e_shnum; i++) {
        Elf64_Shdr section = section_at(&elf, i);
        if (holds_variables(&elf, section) &&
            __builtin_add_overflow(total, section.sh_size, &total))
            return UINT64_MAX;
    }
    return total;
}

void cubin_visit_debug_sections(Bytes image, void (*visit)(void *user, Bytes section), void *user)
{
    Elf elf = open_elf(image);
    for (size_t i = 0; i < elf.header.e_shnum; i++) {
        Elf64_Shdr section = section_at(&elf, i);
        bool is_relocations = section.sh_type == SHT_REL || section.sh_type == SHT_RELA;
        if (!is_relocations && strstr(section_name(&elf, section), "debug"))
            visit(user, contents(&elf, section));
    }
}
