/* A driver loads cubins from every release of its own major version and of older ones, but PTX only
 * from releases that are no newer than itself. */
#include "toolkit/fit.h"

#include "base/util.h"

#include <limits.h>

enum { OLDEST_ARCH = 50, OLDEST_ARCH_OF_CUDA_13 = 75, NEWEST_ARCH_OF_CUDA_12_4 = 90 };

/* The releases to recommend, newest first. PyPI has each, and the next table covers them. */
static const int releases[] = { TOOLKIT_VERSION(13, 0), TOOLKIT_VERSION(12, 9),
                                TOOLKIT_VERSION(12, 8), TOOLKIT_VERSION(12, 6),
                                TOOLKIT_VERSION(12, 4) };

/* The architectures that NVRTC gained after 12.4, with the first and last release that knows each.
 * CUDA 13 renamed sm_101 to sm_110. */
static const struct {
    int arch, first, last;
} later_archs[] = {
    { 88, TOOLKIT_VERSION(13, 0), INT_MAX },
    { 100, TOOLKIT_VERSION(12, 8), INT_MAX },
    { 101, TOOLKIT_VERSION(12, 8), TOOLKIT_VERSION(12, 9) },
    { 103, TOOLKIT_VERSION(12, 9), INT_MAX },
    { 110, TOOLKIT_VERSION(13, 0), INT_MAX },
    { 120, TOOLKIT_VERSION(12, 8), INT_MAX },
    { 121, TOOLKIT_VERSION(12, 9), INT_MAX },
};

typedef enum { ARCH_UNKNOWN, ARCH_PERHAPS_KNOWN, ARCH_KNOWN } ArchSupport;

static ArchSupport support_for(int arch, int version)
{
    for (size_t i = 0; i < COUNT_OF(later_archs); i++)
        if (later_archs[i].arch == arch)
            return version >= later_archs[i].first && version <= later_archs[i].last ? ARCH_KNOWN
                                                                                     : ARCH_UNKNOWN;
    if (arch <= NEWEST_ARCH_OF_CUDA_12_4)
        return ARCH_KNOWN;
    return version > releases[0] ? ARCH_PERHAPS_KNOWN : ARCH_UNKNOWN;
}

/* The newest release that the driver supports, as a TOOLKIT_VERSION. */
static int driver_release(const ToolkitNeeds *needs)
{
    int version = needs->driver_cuda_version;
    return version ? TOOLKIT_VERSION(version / 1000, version % 1000 / 10) : INT_MAX;
}

ToolkitFit toolkit_fit(int version, const ToolkitNeeds *needs)
{
    int driver = driver_release(needs);
    int oldest_arch = TOOLKIT_MAJOR(version) >= 13 ? OLDEST_ARCH_OF_CUDA_13 : OLDEST_ARCH;
    ArchSupport support = support_for(needs->arch, version);
    if (needs->arch && needs->arch < oldest_arch)
        return (ToolkitFit){ FIT_NONE, "has dropped that architecture" };
    if (TOOLKIT_MAJOR(version) > TOOLKIT_MAJOR(driver))
        return (ToolkitFit){ FIT_NONE, "needs a driver for CUDA 13, that is, 580 or later" };
    if (support == ARCH_UNKNOWN && needs->is_arch_exact)
        return (ToolkitFit){ FIT_NONE, "does not know that architecture" };
    if (version > driver && (needs->is_ptx || support == ARCH_UNKNOWN))
        return (ToolkitFit){ FIT_NONE, "would give PTX that is too new for the driver" };
    if (support == ARCH_KNOWN)
        return (ToolkitFit){ .grade = FIT_FULL };
    return (ToolkitFit){ .grade = version > driver ? FIT_DOUBTFUL : version };
}

/* Among the releases that fit best, returns the newest that the driver fully supports, or else the
 * oldest. Returns 0 if none fits. */
static int best_release(const ToolkitNeeds *needs)
{
    int best = 0, best_grade = FIT_NONE;
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        int grade = toolkit_fit(releases[i], needs).grade;
        if (grade > best_grade || (grade == best_grade && best > driver_release(needs))) {
            best = releases[i];
            best_grade = grade;
        }
    }
    return best;
}

void toolkit_report_needs(const ToolkitNeeds *needs, Error *err)
{
    int driver = driver_release(needs), release = best_release(needs);
    error_set(err, ERROR_UNAVAILABLE, "NVRTC 12.4 to 13.x (libnvrtc and libnvrtc-builtins)");
    if (needs->arch)
        error_append(err, " for %s_%d", needs->is_ptx ? "compute" : "sm", needs->arch);
    if (needs->driver_cuda_version)
        error_append(err, " and a driver of CUDA %d.%d", TOOLKIT_MAJOR(driver),
                     TOOLKIT_MINOR(driver));
    error_append(err, " was not found. ");
    if (release)
        error_append(err,
                     "Install CUDA %d.%d, such as with pip install \"cuda-toolkit[nvrtc,nvjitlink,"
                     "cudart,%s,cccl,curand]==%d.%d.*\", or set %s to where it is.",
                     TOOLKIT_MAJOR(release), TOOLKIT_MINOR(release),
                     TOOLKIT_MAJOR(release) == 12 ? "nvcc" : "crt", TOOLKIT_MAJOR(release),
                     TOOLKIT_MINOR(release),
                     needs->home ? "the host's cuda_home" : "GPULUA_CUDA_HOME");
    else if (needs->arch < OLDEST_ARCH)
        error_append(err, "No such release compiles for anything older than sm_%d.", OLDEST_ARCH);
    else
        error_append(err, "If that architecture exists, it needs a newer toolkit or driver.");
}
