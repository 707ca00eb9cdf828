/* Looks at the text of a user's expression, which is pasted into generated source. */
#pragma once

#include "maths/maths.h"

/* The file name under which the compiler reports errors in the user's text. */
#define EXPRESSION_FILE "expression"

/* Fails unless the text is one expression with balanced brackets, and the names are usable. */
bool expression_check(const Formula *formula, Error *err);

/* Replaces the compiler's log in `err` with its first error, leaving out the generated source. */
void expression_explain(const Formula *formula, Error *err);

/* Whether the text names i, the element's index. */
bool expression_has_index(const char *expression);
/* Whether the text names `unsigned`, or has a literal of that type such as 5u or 0x9E3779B9. */
bool expression_has_unsigned(const char *expression);
/* Whether the text has ^ or >>, the operators with which hashes mix high bits into low ones. */
bool expression_mixes_bits(const char *expression);
/* Whether the text may have any bit operator. && and || count too. */
bool expression_has_bit_operator(const char *expression);
/* Whether the text has nothing but the operands' names, brackets, and ~ & | ^. */
bool expression_is_bitwise(const Formula *formula);
/* Whether the text is `condition ? a : b`, with integer literals that every float dtype holds. */
bool expression_chooses_small_integer(const char *expression);
