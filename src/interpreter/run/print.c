/* printf. The format is taken apart here, and the C library formats one value at a time. */
#include "interpreter/run/access.h"
#include "interpreter/run/handlers.h"
#include "interpreter/run/scalar.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_WIDTH = 1 << 16, MAX_HELD_TEXT = 1 << 20 };

typedef LIST(char) Text;

/* One lane's call. Its functions give false after a fault. */
typedef struct {
    Warp *warp;
    const Op *op;
    uint32_t lane;
    uint64_t next_argument;
    int argument_count;
    Text format, string, output;
} Printer;

typedef struct {
    char flags[8];
    int width, precision; /* a negative precision is none */
    unsigned size;        /* of an integer, in bytes */
    char letter;
} Conversion;

static bool reserve(Printer *printer, Text *text, size_t more)
{
    if (LIST_RESERVE(*text, text->count + more))
        return true;
    worker_fail_no_memory(printer->warp->worker);
    return false;
}

/* The text ends in a NUL, which its count includes. */
static bool read_string(Printer *printer, uint64_t address, size_t limit, Text *text)
{
    uint64_t character = 1;
    for (text->count = 0; character; text->count++) {
        character = 0;
        if (!reserve(printer, text, 1) ||
            (text->count < limit && !access_read(printer->warp, printer->op, printer->lane,
                                                 address + text->count, 1, &character)))
            return false;
        text->items[text->count] = (char)character;
    }
    return true;
}

static bool next_argument(Printer *printer, uint32_t size, uint64_t *value)
{
    uint64_t address = round_up(printer->next_argument, size);
    printer->next_argument = address + size;
    printer->argument_count++;
    return access_read(printer->warp, printer->op, printer->lane, address, size, value);
}

static void flush(Printer *printer)
{
    Machine *machine = printer->warp->launch->machine;
    if (printer->output.count && machine->options.print) {
        os_lock(&machine->lock);
        machine->options.print(machine->options.user, printer->output.items, printer->output.count);
        os_unlock(&machine->lock);
    }
    printer->output.count = 0;
}

static bool append(Printer *printer, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    bool ok = length < 0 || reserve(printer, &printer->output, (size_t)length + 1);
    if (ok && length >= 0) {
        vsnprintf(printer->output.items + printer->output.count, (size_t)length + 1, format, again);
        printer->output.count += (size_t)length;
    }
    va_end(again);
    va_end(args);
    return ok;
}

/* number = "*" | { digit } */
static bool read_number(Printer *printer, const char **cursor, int *number)
{
    if (**cursor == '*') {
        uint64_t value;
        ++*cursor;
        if (!next_argument(printer, 4, &value))
            return false;
        *number = MAX(MIN((int32_t)value, MAX_WIDTH), -MAX_WIDTH);
        return true;
    }
    for (*number = 0; **cursor >= '0' && **cursor <= '9'; ++*cursor)
        *number = MIN(*number * 10 + (**cursor - '0'), MAX_WIDTH);
    return true;
}

/* conversion = { flag } number ["." number] { size } letter */
static bool read_conversion(Printer *printer, const char **cursor, Conversion *out)
{
    *out = (Conversion){ .precision = -1, .size = 4 };
    for (; **cursor && strchr("-+ #0", **cursor); ++*cursor)
        if (!strchr(out->flags, **cursor))
            out->flags[strlen(out->flags)] = **cursor;
    if (!read_number(printer, cursor, &out->width))
        return false;
    if (**cursor == '.') {
        ++*cursor;
        if (!read_number(printer, cursor, &out->precision))
            return false;
    }
    for (; **cursor && strchr("hlzjt", **cursor); ++*cursor)
        out->size = **cursor == 'h' ? MAX(out->size / 2, 1) : 8;
    out->letter = **cursor;
    *cursor += out->letter != '\0';
    return true;
}

static bool print_string(Printer *printer, const Conversion *conversion, uint64_t address)
{
    size_t limit = conversion->precision < 0 ? SIZE_MAX : (size_t)conversion->precision;
    if (address && !read_string(printer, address, limit, &printer->string))
        return false;
    return append(printer, strchr(conversion->flags, '-') ? "%-*s" : "%*s", conversion->width,
                  address ? printer->string.items : "(null)");
}

static bool print_value(Printer *printer, const Conversion *conversion)
{
    char letter = conversion->letter, format[32];
    bool is_integer = strchr("diouxX", letter), pads_right = strchr(conversion->flags, '-');
    uint64_t value;
    if (!next_argument(printer, letter == 'c' || (is_integer && conversion->size < 8) ? 4 : 8,
                       &value))
        return false;
    if (letter == 's')
        return print_string(printer, conversion, value);
    if (letter == 'c')
        return append(printer, pads_right ? "%-*c" : "%*c", conversion->width, (int)value);
    if (letter == 'p') {
        snprintf(format, sizeof format, value ? "%#llx" : "(nil)", (unsigned long long)value);
        return append(printer, pads_right ? "%-*s" : "%*s", conversion->width, format);
    }
    snprintf(format, sizeof format, "%%%s*.*%s%c", conversion->flags, is_integer ? "ll" : "",
             letter);
    if (!is_integer)
        return append(printer, format, conversion->width, conversion->precision,
                      f64_of_bits(value));
    value = strchr("di", letter) ? (uint64_t)field_signed((int64_t)value, 0, 8 * conversion->size)
                                 : field_unsigned(value, 0, 8 * conversion->size);
    return append(printer, format, conversion->width, conversion->precision,
                  (unsigned long long)value);
}

/* A conversion that CUDA does not know is printed as it stands. */
static bool print_piece(Printer *printer, const char **cursor)
{
    const char *start = *cursor;
    Conversion conversion = { .letter = '\0' };
    *cursor += *start == '%' ? 1 : strcspn(start, "%");
    if (*start == '%' && !read_conversion(printer, cursor, &conversion))
        return false;
    if (conversion.letter == '%')
        return append(printer, "%%");
    if (conversion.letter && strchr("cdiouxXpeEfFgGaAs", conversion.letter))
        return print_value(printer, &conversion);
    return append(printer, "%.*s", (int)(*cursor - start), start);
}

/* Like CUDA's, it gives the number of arguments that it read, or -1 for a null format. */
static bool print_lane(Printer *printer, uint32_t lane)
{
    const Row *arguments = operand_rows(printer->warp, printer->op, SOURCE_A);
    uint64_t format = read_wide(arguments, lane);
    printer->lane = lane;
    printer->next_argument = read_wide(arguments + 2, lane);
    printer->argument_count = format ? 0 : -1;
    if (format && !read_string(printer, format, SIZE_MAX, &printer->format))
        return false;
    for (const char *cursor = format ? printer->format.items : ""; *cursor;)
        if (!print_piece(printer, &cursor))
            return false;
    operand_rows(printer->warp, printer->op, RESULT)->lanes[lane] =
        (uint32_t)printer->argument_count;
    if (printer->output.count > MAX_HELD_TEXT)
        flush(printer);
    return true;
}

/* a: the format, and then the address of its arguments. */
const Op *run_print(Warp *warp, const Op *op)
{
    Printer printer = { .warp = warp, .op = op };
    bool ok = true;
    FOR_EACH_BIT (lane, warp->active)
        ok = ok && print_lane(&printer, lane);
    flush(&printer);
    LIST_FREE(printer.format);
    LIST_FREE(printer.string);
    LIST_FREE(printer.output);
    return ok ? op + 1 : warp_halt(warp, op);
}
