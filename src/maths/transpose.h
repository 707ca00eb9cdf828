/* Copies between arrays whose contiguous axes differ, through tiles of shared memory. */
#pragma once

#include "maths/plan.h"

/* The plan must have merged axes, an output, and one leaf of the output's dtype. */
bool transpose_suits(const FormulaPlan *plan);
bool transpose_run(const Maths *maths, const FormulaPlan *plan, Error *err);
