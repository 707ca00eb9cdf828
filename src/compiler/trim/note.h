/* A program's log ends with notes that say what was left out of its source. */
#pragma once

#include "base/bytes.h"

/* How each line of those notes starts. */
#define LEFT_OUT_NOTE "note: left out, "

/* Whether the log has anything besides those notes, which are not worth a warning. */
static inline bool log_has_warnings(const char *log)
{
    for (const char *line = log; *line; line += strcspn(line, "\n"), line += *line == '\n')
        if (*line != '\n' && !starts_with(line, LEFT_OUT_NOTE))
            return true;
    return false;
}
