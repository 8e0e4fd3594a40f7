/* A transparent pipeline of 10 ms frames that does what its environment says:
 *   EVENTS="1500 help 1510 help"   milliseconds since boot, and labels
 *   SLEEP_US, SPIN_US              in each frame from SLOW_FROM_MS to SLOW_TO_MS
 *   CRASH_MS                       since boot
 *   LEAK_BYTES                     in each frame */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "rig_pipeline.h"

void *volatile leaked;

static long setting(const char *name)
{
    return getenv(name) ? atol(getenv(name)) : 0;
}

size_t rig_pipeline_init(void)
{
    return 160;
}

void rig_pipeline_process(int16_t *samples, size_t count)
{
    static long now_ms;
    now_ms += 10;
    long at_ms;
    char label[64];
    int used;
    for (const char *e = getenv("EVENTS"); e && sscanf(e, "%ld %63s%n", &at_ms, label, &used) == 2; e += used) {
        if (at_ms == now_ms) {
            rig_pipeline_event(label);
        }
    }
    if (now_ms > setting("SLOW_FROM_MS") && now_ms <= setting("SLOW_TO_MS")) {
        for (clock_t began = clock(); clock() - began < setting("SPIN_US");) {
        }
        if (setting("SLEEP_US")) {
            nanosleep(&(struct timespec){.tv_nsec = 1000 * setting("SLEEP_US")}, NULL);
        }
    }
    if (now_ms == setting("CRASH_MS")) {
        abort();
    }
    if (setting("LEAK_BYTES")) {
        leaked = malloc((size_t)setting("LEAK_BYTES"));
    }
    rig_pipeline_emit(samples, count);
}
