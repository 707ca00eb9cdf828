/* nvcc applies an attribute after a struct's closing brace to the struct, but NVRTC ignores it. */
#pragma once

#include "base/bytes.h"

/* Returns the text with each such __attribute__(...) or __align__(...) moved to just after the word
 * struct, class or union. Lines keep their numbers. An attribute stays where it is if it spans
 * lines, or if the struct has a directive in it; the prelude makes those an error. The text must be
 * followed by a NUL. The result is the text itself, or is in the arena; its data is NULL when
 * memory runs out. */
Bytes attributes_move_forward(Bytes text, Arena *arena);
