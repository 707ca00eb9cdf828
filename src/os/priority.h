/* How the system schedules a thread. */
#pragma once

/* From now on this thread, and the threads and processes that it starts, never take a core from
 * another thread merely because they wake. They still get their share of the time. */
void os_thread_stay_behind(void);
