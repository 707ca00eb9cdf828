/* Reads the DWARF debug information of PTX that was compiled with -G. It is written as text, in
 * .section blocks, so the usual DWARF libraries cannot read it. */
#pragma once

#include "base/bytes.h"
#include "ptx/module.h"
#include "types/type.h"

enum {
    TAG_ARRAY = 0x01,
    TAG_CLASS = 0x02,
    TAG_ENUMERATION = 0x04,
    TAG_PARAMETER = 0x05,
    TAG_BLOCK = 0x0b,
    TAG_MEMBER = 0x0d,
    TAG_POINTER = 0x0f,
    TAG_REFERENCE = 0x10,
    TAG_STRUCT = 0x13,
    TAG_FUNCTION_TYPE = 0x15,
    TAG_TYPEDEF = 0x16,
    TAG_UNION = 0x17,
    TAG_INHERITANCE = 0x1c,
    TAG_INLINED_FUNCTION = 0x1d,
    TAG_SUBRANGE = 0x21,
    TAG_BASE = 0x24,
    TAG_CONST = 0x26,
    TAG_FUNCTION = 0x2e,
    TAG_VARIABLE = 0x34,
    TAG_VOLATILE = 0x35,
    TAG_RESTRICT = 0x37,
    TAG_RVALUE_REFERENCE = 0x42,
};

/* A debugging information entry (DIE). An attribute that the entry lacks is zero. */
typedef struct Die Die;
struct Die {
    unsigned tag;
    const char *name, *symbol;
    Die *type; /* NULL means void */
    Die *child, *sibling;
    Die *
        origin; /* for a use of an inline function or of its variable, the entry that declares it */
    Bytes place; /* a variable's location expression; see dwarf_visit_places */
    uint64_t place_list, origin_offset; /* the first is an offset in .debug_loc, plus 1 */
    uint64_t size, count, encoding, file, line;
    uint64_t location, bit_count;  /* a member's offset in bytes, and a bit field's width */
    int64_t bit_offset;            /* counts down from the top of the `size` bytes at `location` */
    uint64_t call_file, call_line; /* of an inlined call */
    uint64_t first_label, end_label; /* around its code; see dwarf_label_number */
    int64_t value;                   /* an enumerator's value */

    size_t align;            /* not in the DWARF; set from a probe or from a kernel parameter */
    const Die *mdspan_facts; /* set from a probe; see mdspan.c */
    const Type *built;       /* dwarf_type's result, once it has been asked */
    unsigned height;         /* how deeply structs and arrays nest in `built` */

    uint64_t offset, type_offset; /* of this entry and of its type, within the section */
    unsigned name_parts;          /* how many entries are visited to spell this type's name */
};

typedef struct {
    LIST(Die) entries;
    LIST(Die *) by_symbol; /* the entries that have a symbol, sorted by it */
    Writer info;           /* the .debug_info section, into which the names point */
    Writer place_lists;    /* the .debug_loc section, after dwarf_read_places */
} Dwarf;

/* The labels that mark places within a function are this and a number. */
#define DWARF_LABEL "$L__tmp"

/* Returns a label's number plus 1, or 0 if the text does not start with such a label. */
static inline uint64_t dwarf_label_number(const char *text)
{
    return starts_with(text, DWARF_LABEL) ? strtoull(text + strlen(DWARF_LABEL), NULL, 10) + 1 : 0;
}

/* Fills in a zeroed Dwarf, which the caller must free even after a failure. After success,
 * following `type` from any entry is sure to end. */
bool dwarf_read(Dwarf *dwarf, const PtxModule *module, Error *err);
void dwarf_free(Dwarf *dwarf);

/* Returns the function or variable with this symbol, or NULL. Entries are found by symbol
 * because their names lack their namespaces. */
Die *dwarf_find(const Dwarf *dwarf, const char *symbol);

/* Like dwarf_find, but for a function it prefers an entry that has the variables of its body. */
const Die *dwarf_find_definition(const Dwarf *dwarf, const char *symbol);

/* Where a function's variable is kept, for all or a part of its life. */
typedef struct {
    char register_name[9]; /* "%r12"; empty if it is in local memory */
    uint64_t depot_offset;
} DwarfPlace;

/* After dwarf_read_places, dwarf_visit_places calls `visit` for each place that holds the whole
 * variable. If `visit` returns false, it stops and returns false. */
bool dwarf_read_places(Dwarf *dwarf, const PtxModule *module, Error *err);
bool dwarf_visit_places(const Dwarf *dwarf, const Die *variable,
                        bool (*visit)(void *user, DwarfPlace place), void *user);

static inline bool die_is_record(const Die *die)
{
    return die && (die->tag == TAG_STRUCT || die->tag == TAG_CLASS || die->tag == TAG_UNION);
}

static inline bool die_is_pointer(const Die *die)
{
    return die && (die->tag == TAG_POINTER || die->tag == TAG_REFERENCE ||
                   die->tag == TAG_RVALUE_REFERENCE);
}

static inline bool die_is_qualifier(const Die *die)
{
    return die && (die->tag == TAG_CONST || die->tag == TAG_VOLATILE || die->tag == TAG_RESTRICT);
}

/* Whether the member is one that NVRTC adds to fill a gap. */
static inline bool die_is_padding(const Die *member)
{
    return member->name && starts_with(member->name, "__nv_no_debug");
}

/* Returns the type behind any typedefs and qualifiers. */
Die *die_unwrap(Die *type);
/* An array counts as const if its elements are. */
bool die_is_const(const Die *type);
/* Whether the member is an anonymous struct or union, or a base class. NVRTC describes a base
 * class as a member with a name like "__b_4Base". */
bool die_is_embedded(const Die *member);
