#include "compiler/source/attributes.h"

#include "compiler/source/patterns.h"
#include "compiler/source/scanner.h"

typedef struct {
    const char *place; /* in the text */
    Bytes attribute;
    bool is_removal; /* otherwise the attribute is inserted */
} AttributeEdit;

typedef LIST(AttributeEdit) AttributeEdits;

/* attributes = { ("__attribute__" | "__align__") "(" tokens ")" }
 * Takes a scanner at a closing brace. Returns the attributes after it, which may be empty. */
static Bytes attributes_after(Scanner scanner)
{
    scanner_advance(&scanner);
    Bytes all = { scanner.token.data, 0 };
    while (scanner_at(&scanner, "__attribute__") || scanner_at(&scanner, "__align__")) {
        long depth = 0;
        do {
            scanner_advance(&scanner);
            depth += scanner_at(&scanner, "(") - scanner_at(&scanner, ")");
            if (scanner.starts_line || !scanner.token.size || scanner_at(&scanner, "}"))
                return all;
        } while (depth > 0);
        Bytes longer = bytes_between(all.data, bytes_end(scanner.token));
        if (memchr(bytes_end(all), '\n', longer.size - all.size))
            break;
        all = longer;
        scanner_advance(&scanner);
    }
    return all;
}

static bool find_edits(const char *text, AttributeEdits *edits)
{
    LIST(const char *) open = { 0 }; /* for each open brace, the end of its keyword or NULL */
    const char *keyword_end = NULL;
    bool ok = true;
    for (Scanner scanner = scanner_start(text); ok && scanner.token.size;
         scanner_advance(&scanner)) {
        if (scanner.starts_directive) {
            /* A conditional may choose between two openings of one struct. */
            open.count = 0;
        } else if (scanner_at(&scanner, "{")) {
            ok = LIST_PUSH(open, keyword_end);
        } else if (scanner_at(&scanner, "}") && open.count) {
            const char *place = open.items[--open.count];
            Bytes found = place ? attributes_after(scanner) : bytes_of("");
            ok = !found.size || (LIST_PUSH(*edits, (AttributeEdit){ place, found, false }) &&
                                 LIST_PUSH(*edits, (AttributeEdit){ found.data, found, true }));
        }
        if (patterns_match("struct class union", scanner.token))
            keyword_end = bytes_end(scanner.token);
        else if (!scanner_at_identifier(&scanner) && !patterns_match(": ::", scanner.token))
            keyword_end = NULL;
    }
    LIST_FREE(open);
    return ok;
}

static int compare_places(const void *left, const void *right)
{
    const AttributeEdit *a = left, *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

static Bytes apply_edits(Bytes text, AttributeEdits edits, Arena *arena)
{
    qsort(edits.items, edits.count, sizeof *edits.items, compare_places);
    Writer out = { 0 };
    const char *copied = text.data;
    for (const AttributeEdit *edit = edits.items; edit < edits.items + edits.count; edit++) {
        writer_add(&out, bytes_between(copied, edit->place));
        writer_add_text(&out, " ");
        if (!edit->is_removal)
            writer_add(&out, edit->attribute);
        copied = edit->is_removal ? bytes_end(edit->attribute) : edit->place;
    }
    writer_add(&out, bytes_between(copied, bytes_end(text)));
    return writer_finish_bytes(&out, arena);
}

Bytes attributes_move_forward(Bytes text, Arena *arena)
{
    if (!bytes_find(text, "__attribute__") && !bytes_find(text, "__align__"))
        return text;
    AttributeEdits edits = { 0 };
    if (!find_edits(text.data, &edits))
        text = (Bytes){ 0 };
    else if (edits.count)
        text = apply_edits(text, edits, arena);
    LIST_FREE(edits);
    return text;
}
