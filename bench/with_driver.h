/* What the two halves of the C contender share. */
#pragma once

#include <cuda.h>

enum { REPEATS = 5, BLOCK = 256 };

#define CHECK(call) check(call, #call)

void check(CUresult result, const char *call);
double now(void);

/* Runs the jobs of feature_jobs.lua. `module` must have been loaded from features.cu. */
void time_features(CUmodule module);
