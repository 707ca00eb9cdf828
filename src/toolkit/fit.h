/* Decides which releases of CUDA can serve a GPU and its driver. It goes by the version number
 * alone, so that choosing among toolkits loads none of them. */
#pragma once

#include "base/error.h"

#define TOOLKIT_VERSION(major, minor) (100 * (major) + (minor))
#define TOOLKIT_MAJOR(version) ((version) / 100)
#define TOOLKIT_MINOR(version) ((version) % 100)

/* What a toolkit is wanted for. Any NVRTC meets needs that are all zeros. */
typedef struct {
    const char *home;           /* the only folder to look in; NULL for the usual places */
    int arch;                   /* 61 for sm_61; 0 for any */
    bool is_arch_exact;         /* PTX for an older architecture will not do */
    bool is_ptx;                /* no cubin is asked for, so the driver will have to compile PTX */
    int driver_cuda_version;    /* 12040 for 12.4; 0 if no driver will load the code */
    bool wants_linker;          /* prefer a toolkit that has nvJitLink */
    const char *vendor_library; /* one that the toolkit must have, such as "cublas"; or NULL */
    int vendor_version_shift;   /* that library's major version, less CUDA's */
} ToolkitNeeds;

/* A higher grade is a better fit. FIT_DOUBTFUL is for a release that is newer than the driver and
 * may not know the GPU. A release that is older than the GPU can give it only PTX. Its grade is its
 * TOOLKIT_VERSION, which is above FIT_DOUBTFUL and below FIT_FULL. */
enum { FIT_NONE, FIT_LACKS_LINKER, FIT_DOUBTFUL, FIT_FULL = TOOLKIT_VERSION(100, 0) };

typedef struct {
    int grade;
    const char *obstacle; /* for FIT_NONE, the reason, worded to follow "NVRTC 13.0, which" */
} ToolkitFit;

/* Grades a release, given as a TOOLKIT_VERSION. */
ToolkitFit toolkit_fit(int version, const ToolkitNeeds *needs);

/* Sets the error for a search that found no toolkit that fits. It says which release to install. */
void toolkit_report_needs(const ToolkitNeeds *needs, Error *err);
