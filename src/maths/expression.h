/* A user's expression goes into generated source. These keep it an expression, and keep that source
 * out of its errors. */
#ifndef GPULUA_MATHS_EXPRESSION_H
#define GPULUA_MATHS_EXPRESSION_H

#include "maths/maths.h"

#define EXPRESSION_FILE "expression"

bool expression_check(const Formula *formula, Error *err);

/* Rewrites the compiler's log. */
void expression_explain(const Formula *formula, Error *err);

#endif
