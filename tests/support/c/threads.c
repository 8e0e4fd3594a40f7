/* Receive, input and output on three threads, as under ESP-SR. It speaks on stdin and stdout. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "rig_bridge.h"

static rig_bridge bridge;
static int16_t window[RIG_BRIDGE_WINDOW_SAMPLES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool host_gone;
static int front_end[2]; /* a pipe stands in for the front end's ring */

static bool write_frame(void *context, const uint8_t *frame, size_t size)
{
    (void)context;
    return write(STDOUT_FILENO, frame, size) == (ssize_t)size;
}

static uint32_t stopped_clock(void *context)
{
    (void)context;
    return 0;
}

static void lock(void *context)
{
    pthread_mutex_lock(context);
}

static void unlock(void *context)
{
    pthread_mutex_unlock(context);
}

static void *feed(void *unused)
{
    int16_t samples[256];
    while (!host_gone) {
        if (rig_bridge_input(&bridge, samples, 256) != RIG_BRIDGE_INJECTED) {
            rig_bridge_overruns(&bridge, 1);
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        } else if (write(front_end[1], samples, sizeof samples) < 0) {
            break;
        }
    }
    close(front_end[1]);
    return unused;
}

static void *fetch(void *unused)
{
    int16_t samples[480];
    ssize_t size;
    while ((size = read(front_end[0], samples, sizeof samples)) > 0) {
        rig_bridge_output(&bridge, samples, (size_t)size / sizeof *samples);
    }
    return unused;
}

int main(void)
{
    const rig_bridge_config config = {
        .context = &mutex,
        .write = write_frame,
        .now_ms = stopped_clock,
        .lock = lock,
        .unlock = unlock,
        .window = window,
        .window_samples = RIG_BRIDGE_WINDOW_SAMPLES,
    };
    pthread_t feeder, fetcher;
    if (!rig_bridge_init(&bridge, &config) || pipe(front_end) || pthread_create(&feeder, NULL, feed, NULL) ||
        pthread_create(&fetcher, NULL, fetch, NULL)) {
        return 1;
    }
    uint8_t bytes[64];
    ssize_t size;
    while ((size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0) {
        rig_bridge_receive(&bridge, bytes, (size_t)size);
    }
    host_gone = true;
    return pthread_join(feeder, NULL) || pthread_join(fetcher, NULL);
}
