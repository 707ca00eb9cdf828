#include "compiler/source/patterns.h"

static bool pattern_matches(Bytes pattern, Bytes word)
{
    bool is_open_left = pattern.size > 1 && pattern.data[0] == '*';
    bool is_open_right = pattern.size > 1 && bytes_end(pattern)[-1] == '*';
    Bytes core = { pattern.data + is_open_left, pattern.size - is_open_left - is_open_right };
    if (word.size < core.size)
        return false;
    if (is_open_left && is_open_right)
        return memmem(word.data, word.size, core.data, core.size) != NULL;
    const char *start = is_open_left ? bytes_end(word) - core.size : word.data;
    return bytes_equal(core, is_open_left || is_open_right ? (Bytes){ start, core.size } : word);
}

/* Tries only the patterns that start with this character. */
static bool match_starting_with(char first, const char *patterns, Bytes word)
{
    for (const char *c = patterns; (c = strchr(c, first)); c++)
        if ((c == patterns || c[-1] == ' ') && pattern_matches((Bytes){ c, strcspn(c, " ") }, word))
            return true;
    return false;
}

bool patterns_match(const char *patterns, Bytes word)
{
    return word.size && word.data[0] &&
           (match_starting_with(word.data[0], patterns, word) ||
            match_starting_with('*', patterns, word));
}
