/* A function that fails returns false or NULL, and fills in an Error that its caller owns. The
 * message is stored in the struct, so a Lua error that unwinds past an Error leaks nothing. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum {
    ERROR_INVALID,       /* the request was wrong; nothing was done */
    ERROR_UNAVAILABLE,   /* a library, device or feature is missing */
    ERROR_HOST_MEMORY,   /* malloc failed */
    ERROR_DEVICE_MEMORY, /* the device is full; a retry may work after a garbage collection */
    ERROR_COMPILE,       /* the message is the compiler's log */
    ERROR_FAULT,         /* a kernel went wrong; the device is still usable */
    ERROR_DEVICE_LOST,   /* a kernel went wrong, and the device can never be used again */
    ERROR_DEVICE_RESET,  /* an isolated device was restarted; its unfinished work is lost */
    ERROR_EARLIER_WORK,  /* work that an earlier call accepted could not be run */
    ERROR_EARLIER_FAULT, /* work on a stream of the CPU device failed; unfinished work is lost */
    ERROR_INTERRUPTED,   /* by Ctrl-C */
    ERROR_SYSTEM,        /* the driver or the operating system refused */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[8192]; /* a longer one is cut, and ends in "..." */
} Error;

void error_set(Error *err, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
/* These two add to the message of an error that has been set, and keep its kind. */
void error_append(Error *err, const char *format, ...) PRINTF_LIKE(2);
void error_prepend(Error *err, const char *format, ...) PRINTF_LIKE(2);

/* Marks a failure that will be reported to a later call than the one that caused it, so that the
 * later caller does not retry it as its own. */
void error_belongs_to_earlier_work(Error *err);

/* Whether the device still works, but has lost work that the script believes to be done. */
static inline bool error_lost_work(const Error *err)
{
    return err->kind == ERROR_DEVICE_RESET || err->kind == ERROR_EARLIER_WORK ||
           err->kind == ERROR_EARLIER_FAULT;
}

static inline bool error_result(void)
{
    return false;
}

/* Write `return FAIL(...)` to set the error and return false. These are macros so that compilers
 * and analysers can see that the result is false. */
#define FAIL(err, kind, ...) (error_set(err, kind, __VA_ARGS__), error_result())
#define FAIL_NO_MEMORY(err) FAIL(err, ERROR_HOST_MEMORY, "out of host memory")
