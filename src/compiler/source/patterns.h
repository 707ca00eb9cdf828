/* Lists of words, written as one string with a single space between them. */
#pragma once

#include "base/bytes.h"

/* Whether the word matches any pattern in the list. A "*" at the start or the end of a pattern
 * stands for any text, but the pattern "*" alone matches only a star. */
bool patterns_match(const char *patterns, Bytes word);
