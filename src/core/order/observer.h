/* How profilers see the work of a runtime. The lower layers call them only through this struct. */
#pragma once

#include "core/gate/runtime.h"

struct Stream;
struct Work;

/* Add one to the front of Runtime.observers. Any callback but `close` may be NULL. */
typedef struct WorkObserver {
    /* Called before each piece of work is sent. A failure stops the work. */
    bool (*before_work)(struct WorkObserver *self, struct Stream *stream, const struct Work *work,
                        Error *err);
    /* Called when that work has been sent. While any observer has this callback, work is sent one
     * piece at a time, and the host moves no bytes except as work. */
    bool (*after_work)(struct WorkObserver *self, struct Stream *stream, Error *err);
    /* Called as a section ends. `started` is from os_nanoseconds. */
    void (*after_section)(struct WorkObserver *self, const char *name, uint64_t started);
    /* Called when the runtime closes. It must take the observer off the list. */
    void (*close)(struct WorkObserver *self);
    struct WorkObserver *next;
} WorkObserver;

static inline bool observers_time_each_work(const Runtime *runtime)
{
    for (const WorkObserver *observer = runtime->observers; observer; observer = observer->next)
        if (observer->after_work)
            return true;
    return false;
}
