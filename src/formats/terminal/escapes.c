#include "formats/terminal/escapes.h"

#include "os/terminal.h"

#define ESC '\033'

int escapes_read(EscapeReader *reader)
{
    Bytes rest = escapes_rest(reader);
    reader->size = rest.size < sizeof reader->bytes ? rest.size : 0; /* it would never end */
    reader->taken = 0;
    memmove(reader->bytes, rest.data, reader->size);
    int count = os_terminal_read(reader->bytes + reader->size, sizeof reader->bytes - reader->size);
    reader->size += (size_t)MAX(count, 0);
    return count;
}

/* These return the length of the sequence at the start of the input, or 0 if it is incomplete. */

/* control = ESC ("[" | "O") marker? number (";" number)* intermediate* final */
static size_t parse_control(Bytes input, Escape *out)
{
    enum { LARGEST = 100000 };
    bool is_negative = false; /* as a mouse position can be, above or left of the terminal */
    out->kind = ESCAPE_CONTROL;
    out->count = 1;
    for (size_t i = 2; i < input.size; i++) {
        char byte = input.data[i];
        unsigned *number = &out->numbers[out->count - 1];
        if (byte < ' ' || byte >= '@') {
            out->final = byte;
            return byte == ESC ? i : i + 1;
        }
        if (byte >= '0' && byte <= '9' && !is_negative)
            *number = MIN(*number * 10 + (unsigned)(byte - '0'), LARGEST);
        else if (byte == ';' && out->count < ESCAPE_MOST_NUMBERS)
            out->count++;
        else if (byte >= '<')
            out->marker = byte;
        is_negative = byte == '-' || (is_negative && byte != ';');
    }
    return 0;
}

/* string = ESC "_G" text ESC "\", which is a reply in kitty's protocol */
static size_t parse_string(Bytes input, Escape *out)
{
    const char *end = bytes_find(input, "\033\\");
    out->kind = ESCAPE_STRING;
    return end ? (size_t)(end - input.data) + 2 : 0;
}

static size_t parse(Bytes input, Escape *out)
{
    if (input.size && (input.data[0] != ESC || bytes_start_with(input, "\033\033"))) {
        out->final = input.data[0];
        return 1;
    }
    if (input.size < 2 || bytes_are(input, "\033_"))
        return 0;
    if (input.data[1] == '[' || input.data[1] == 'O')
        return parse_control(input, out);
    if (bytes_start_with(input, "\033_G"))
        return parse_string(input, out);
    out->kind = ESCAPE_ALT;
    out->final = input.data[1];
    return 2;
}

bool escapes_next(EscapeReader *reader, Escape *out)
{
    Bytes rest = escapes_rest(reader);
    *out = (Escape){ .kind = ESCAPE_BYTE };
    out->text = (Bytes){ rest.data, parse(rest, out) };
    reader->taken += out->text.size;
    return out->text.size > 0;
}
