/* Why a launch would be slow on a GPU: the cost of each line, and how full the GPU would be. */
#pragma once

#include "core/examine/replica.h"
#include "interpreter/examine/costs.h"

/* The assembler's figures for a kernel, and the occupancy that follows from them. */
typedef struct {
    char arch[32]; /* "sm_90"; empty if there is no assembled code, and so none of the rest */
    uint32_t registers, spilled_bytes;
    double occupancy;
    const char *limited_by; /* "threads", "registers", "shared memory" or "blocks" */
} KernelFigures;

typedef struct {
    Replica replica; /* owns the paths in `costs` */
    LaunchCosts costs;
    KernelFigures figures;
} Analysis;

/* Fills in a zeroed analysis, which the caller frees even after a failure. */
bool examine_analyze(const ExaminedLaunch *launch, Analysis *out, Error *err);
void analysis_free(Analysis *analysis);

/* Returns advice in plain words, or empty text if the line is close enough to its ideal. */
Description analysis_hint(const Analysis *analysis, const LineCost *line);
/* The same for the shape of the launch. */
Description analysis_launch_hint(const Analysis *analysis);

/* figures.c. The figures are for the launch's GPU, or else the module's arch, or else sm_90. */
bool find_figures(const ExaminedLaunch *launch, const Replica *replica, KernelFigures *out,
                  Error *err);
