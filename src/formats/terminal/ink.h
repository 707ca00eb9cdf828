/* The colours of characters. */
#pragma once

#include "formats/drawing/colours.h"

#define INK_RESET "\033[0m"
/* It shows two square pixels: the foreground above the background. */
#define UPPER_HALF_BLOCK "▀"

typedef enum { INK_PLAIN, INK_256_COLOURS, INK_TRUE_COLOUR } Ink;
typedef enum { INK_FOREGROUND = 38, INK_BACKGROUND = 48 } InkLayer;

typedef struct {
    char text[24];
} InkCode;

/* Returns INK_PLAIN for a terminal that takes no escape sequences, and otherwise its colours. */
Ink ink_of_terminal(void);

/* Returns the sequence that selects the colour, or the nearest one. The ink is not INK_PLAIN. */
InkCode ink_code(Ink ink, InkLayer layer, Colour colour);
