/* The headers that are known to serve only host code: those of the operating system, and of
 * libraries such as cuBLAS and PyTorch. NVRTC cannot compile them, so a source gets a shim in their
 * place, with the little that kernels take from them. */
#pragma once

#include "compiler/source/patterns.h"

/* The error numbers that internal/errno.h has. */
#define ERRNO_MACROS                                                                             \
    "E2BIG EACCES EAGAIN EBUSY EDOM EEXIST EFAULT EINTR EINVAL EIO ENODEV ENOENT ENOMEM ENOSPC " \
    "ENOSYS ENOTSUP EOVERFLOW EPERM ERANGE ETIMEDOUT"

/* Each list is of patterns, as patterns_match takes them. */
typedef struct {
    const char *headers;
    const char *macros; /* those that the headers may define */
    const char *shim;
    /* Projects give these names to headers of their own, or carry a copy of the library. */
    bool may_be_users;
} HostLibrary;

/* Takes the name that is between an #include's quotes or brackets. Returns NULL if it is not a
 * known host header. */
const HostLibrary *host_header_library(Bytes header);

/* Whether the real header may define this macro, which a source then lacks because the header is
 * skipped. False if the header is not a known host header. */
bool host_header_may_define(const char *header, Bytes macro_name);
