/* The time and the heap that the pipeline uses. They are this computer's, and not a chip's. For main.c alone. */
#ifndef METERS_H
#define METERS_H

#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
#include <malloc.h>
#define HAS_MALLINFO2 1
#endif

typedef struct {
    int64_t clock_us, cpu_us;
    long waits; /* times that the program gave up the processor of its own accord */
} moment;

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

static moment this_moment(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (moment){read_us(CLOCK_MONOTONIC), read_us(CLOCK_PROCESS_CPUTIME_ID), usage.ru_nvcsw};
}

/* Processor time, so that other work on a busy runner is not held against the pipeline.
 * If the pipeline slept or waited, its frame was late all the same, and the clock counts. */
static int64_t busy_us_since(moment then)
{
    moment now = this_moment();
    return now.waits == then.waits ? now.cpu_us - then.cpu_us : now.clock_us - then.clock_us;
}

/* What is left of a notional 1 GiB, so only its change means anything. 0 is unknown, as under a sanitizer. */
static uint32_t free_heap_bytes(void *context)
{
    (void)context;
#ifdef HAS_MALLINFO2
    const size_t whole = (size_t)1 << 30;
    struct mallinfo2 heap = mallinfo2();
    size_t used = heap.uordblks + heap.hblkhd;
    return used == 0 ? 0 : used < whole ? (uint32_t)(whole - used) : 1;
#else
    return 0;
#endif
}

#endif
