/* printf and assert. The format is parsed here, and the C library formats one value at a time. */
#include "base/bytes.h"
#include "interpreter/run/fault.h"
#include "interpreter/scalar.h"

#include <stdio.h>

enum { MAX_WIDTH = 1 << 16, MAX_HELD_TEXT = 1 << 20 };

/* The state of one lane's call. A fault halts the worker, and every later read gives 0. */
typedef struct {
    Warp *warp;
    const Op *op;
    uint32_t lane;
    uint64_t next_argument;
    int argument_count;
    Writer format, string, output;
} Printer;

typedef struct {
    char flags[8];
    int width, precision; /* a negative precision is none */
    unsigned size;        /* of an integer, in bytes */
    char letter;
} FormatSpec;

/* Replaces `text` with a string from device memory, of which at most `limit` bytes are read. */
static const char *read_string(Printer *printer, uint64_t address, size_t limit, Writer *text)
{
    writer_truncate(text, 0);
    for (size_t i = 0; i < limit; i++) {
        char byte = (char)access_read(printer->warp, printer->op, printer->lane, address + i, 1);
        if (!byte)
            break;
        writer_add(text, (Bytes){ &byte, 1 });
    }
    if (text->failed)
        worker_fail_no_memory(printer->warp->worker);
    return writer_text(text);
}

static uint64_t next_argument(Printer *printer, uint32_t size)
{
    uint64_t address = round_up(printer->next_argument, size);
    printer->next_argument = address + size;
    printer->argument_count++;
    return access_read(printer->warp, printer->op, printer->lane, address, size);
}

static void flush(Printer *printer)
{
    const Launch *launch = printer->warp->launch;
    const MachineOptions *options = &launch->machine->options;
    Bytes text = writer_bytes(&printer->output);
    if (printer->output.failed)
        worker_fail_no_memory(printer->warp->worker);
    os_lock(&launch->slot->print_lock);
    if (text.size && launch->background)
        launch->background->print(launch->background->user, text.data, text.size);
    else if (text.size && options->print)
        options->print(options->user, text.data, text.size);
    os_unlock(&launch->slot->print_lock);
    writer_truncate(&printer->output, 0);
}

/* number = "*" | { digit } */
static int read_number(Printer *printer, const char **cursor)
{
    int number = 0;
    if (**cursor == '*') {
        ++*cursor;
        number = (int32_t)next_argument(printer, 4);
        return MAX(MIN(number, MAX_WIDTH), -MAX_WIDTH);
    }
    for (; **cursor >= '0' && **cursor <= '9'; ++*cursor)
        number = MIN(number * 10 + (**cursor - '0'), MAX_WIDTH);
    return number;
}

/* conversion = "%" { flag } number ["." number] { size } letter */
static FormatSpec read_conversion(Printer *printer, const char **cursor)
{
    FormatSpec spec = { .precision = -1, .size = 4 };
    for (++*cursor; **cursor && strchr("-+ #0", **cursor); ++*cursor)
        if (!strchr(spec.flags, **cursor))
            spec.flags[strlen(spec.flags)] = **cursor;
    spec.width = read_number(printer, cursor);
    if (**cursor == '.') {
        ++*cursor;
        spec.precision = read_number(printer, cursor);
    }
    for (; **cursor && strchr("hlzjt", **cursor); ++*cursor)
        spec.size = **cursor == 'h' ? MAX(spec.size / 2, 1) : 8;
    spec.letter = **cursor;
    *cursor += spec.letter != '\0';
    return spec;
}

static void print_number(Writer *out, const FormatSpec *spec, bool is_integer, uint64_t value)
{
    char format[32];
    snprintf(format, sizeof format, "%%%s*.*%s%c", spec->flags, is_integer ? "ll" : "",
             spec->letter);
    unsigned long long integer = strchr("di", spec->letter)
                                     ? (uint64_t)field_signed((int64_t)value, 0, 8 * spec->size)
                                     : field_unsigned(value, 0, 8 * spec->size);
    if (is_integer)
        writer_format(out, format, spec->width, spec->precision, integer);
    else
        writer_format(out, format, spec->width, spec->precision, f64_of_bits(value));
}

static void print_value(Printer *printer, const FormatSpec *spec)
{
    char letter = spec->letter, pointer[32];
    bool is_integer = strchr("diouxX", letter);
    int width = strchr(spec->flags, '-') ? -abs(spec->width) : spec->width;
    size_t limit = spec->precision < 0 ? SIZE_MAX : (size_t)spec->precision;
    uint64_t value =
        next_argument(printer, letter == 'c' || (is_integer && spec->size < 8) ? 4 : 8);
    const char *text =
        letter == 's' && value ? read_string(printer, value, limit, &printer->string) : "(null)";
    if (printer->warp->worker->is_halted)
        return;
    if (letter == 'p') {
        snprintf(pointer, sizeof pointer, value ? "%#llx" : "(nil)", (unsigned long long)value);
        text = pointer;
    }
    if (letter == 's' || letter == 'p')
        writer_format(&printer->output, "%*s", width, text);
    else if (letter == 'c')
        writer_format(&printer->output, "%*c", width, (int)value);
    else
        print_number(&printer->output, spec, is_integer, value);
}

/* A conversion that CUDA does not know is printed as it stands. */
static void print_piece(Printer *printer, const char **cursor)
{
    const char *start = *cursor;
    FormatSpec spec = { .letter = '\0' };
    if (*start == '%')
        spec = read_conversion(printer, cursor);
    else
        *cursor += strcspn(start, "%");
    if (spec.letter == '%')
        writer_add_text(&printer->output, "%");
    else if (spec.letter && strchr("cdiouxXpeEfFgGaAs", spec.letter))
        print_value(printer, &spec);
    else
        writer_add(&printer->output, bytes_between(start, *cursor));
}

/* a: the format, and then the address of its arguments. As in CUDA, the result is the number of
 * arguments read, or -1 for a null format. */
const Op *run_print(Warp *warp, const Op *op)
{
    const LaneRow *arguments = operand_rows(warp, op, SOURCE_A);
    Printer printer = { .warp = warp, .op = op };
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t format = read_wide(arguments, lane);
        printer.lane = lane;
        printer.next_argument = read_wide(arguments + 2, lane);
        printer.argument_count = format ? 0 : -1;
        const char *cursor = format ? read_string(&printer, format, SIZE_MAX, &printer.format) : "";
        while (*cursor && !warp->worker->is_halted)
            print_piece(&printer, &cursor);
        operand_rows(warp, op, RESULT)->lanes[lane] = (uint32_t)printer.argument_count;
        if (printer.output.bytes.count > MAX_HELD_TEXT)
            flush(&printer);
    }
    flush(&printer);
    writer_free(&printer.format);
    writer_free(&printer.string);
    writer_free(&printer.output);
    return warp->worker->is_halted ? warp_halt(warp, op) : op + 1;
}

/* a: the text of the condition that failed. */
const Op *run_assert(Warp *warp, const Op *op)
{
    enum { MAX_CONDITION = 511 };
    Printer printer = { .warp = warp, .op = op, .lane = first_lane(warp->active) };
    uint64_t condition = read_lane(warp, op, SOURCE_A, printer.lane);
    const char *text = read_string(&printer, condition, MAX_CONDITION, &printer.string);
    if (!warp->worker->is_halted)
        fault(warp, op, printer.lane, "assertion '%s' failed", text);
    writer_free(&printer.string);
    return warp_halt(warp, op);
}
