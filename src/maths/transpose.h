/* Copies between arrays whose contiguous axes differ, through tiles of shared memory. */
#pragma once

#include "maths/plan.h"

/* The plan must have merged axes, an output, and one leaf of the output's dtype. */
bool transpose_suits(const FormulaPlan *plan);
/* Leaves *has_run false if there is no compiler, and a pack lacks the kernel. */
bool transpose_run(const Maths *maths, const FormulaPlan *plan, bool *has_run, Error *err);
