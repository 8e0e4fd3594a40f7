/* A device as a program: the C core and a pipeline, speaking the protocol on stdin and stdout. */
#define _POSIX_C_SOURCE 200809L
#define _DARWIN_C_SOURCE /* for the count of waits in struct rusage */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "meters.h"
#include "rig_bridge.h"
#include "rig_pipeline.h"

enum { IDLE_CHECK_MS = 100, RESET_POWER_ON = 1 };

static rig_bridge bridge;
static int16_t window[RIG_BRIDGE_WINDOW_SAMPLES * RIG_BRIDGE_MAX_CHANNELS];
static char channels[RIG_BRIDGE_MAX_CHANNELS + 1]; /* empty unless the pipeline declares them */
static void (*reset_of_pipeline)(void);
static moment resumed;  /* when the pipeline last got the processor from the bridge */
static int64_t busy_us; /* in this frame, before then */
static const uint8_t build_sha256[32] = {RIG_BUILD_SHA256};

static _Noreturn void die(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

static bool write_frame(void *context, const uint8_t *frame, size_t size)
{
    (void)context;
    while (size > 0) {
        ssize_t written = write(STDOUT_FILENO, frame, size);
        if (written >= 0) {
            frame += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) { /* the launcher left the descriptor non-blocking */
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            die("rig-device: stdout");
        }
    }
    return true;
}

static uint32_t now_ms(void *context)
{
    (void)context;
    return (uint32_t)(read_us(CLOCK_MONOTONIC) / 1000);
}

static uint32_t random_boot_id(void)
{
    uint32_t id;
    FILE *source = fopen("/dev/urandom", "rb");
    if (!source || fread(&id, sizeof id, 1, source) != 1) {
        die("rig-device: /dev/urandom");
    }
    fclose(source);
    return id;
}

/* Returns false once the host has gone. */
static bool receive(void)
{
    uint8_t bytes[4096];
    ssize_t size = 0;
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, IDLE_CHECK_MS) > 0) {
        size = read(STDIN_FILENO, bytes, sizeof bytes);
        if (size == 0 || (size < 0 && errno == EIO)) { /* a pty ends with EIO */
            return false;
        }
        if (size < 0 && errno != EINTR && errno != EAGAIN) {
            die("rig-device: stdin");
        }
    }
    rig_bridge_receive(&bridge, bytes, size > 0 ? (size_t)size : 0);
    return true;
}

/* Writing can wait for the host, which is no part of the frame's time. */
void rig_pipeline_emit(const int16_t *samples, size_t count)
{
    busy_us += busy_us_since(resumed);
    rig_bridge_output(&bridge, samples, count);
    resumed = this_moment();
}

void rig_pipeline_event(const char *label)
{
    busy_us += busy_us_since(resumed);
    rig_bridge_event(&bridge, label);
    resumed = this_moment();
}

static void process(int16_t *chunk, size_t count)
{
    busy_us = 0;
    resumed = this_moment();
    rig_pipeline_process(chunk, count);
    busy_us += busy_us_since(resumed);
    rig_bridge_frame_time(&bridge, busy_us < UINT32_MAX ? (uint32_t)busy_us : UINT32_MAX, count);
}

static void reset_audio_path(void *context)
{
    (void)context;
    reset_of_pipeline();
}

void rig_pipeline_offer_reset(void (*reset)(void))
{
    reset_of_pipeline = reset;
    rig_bridge_offer_reset(&bridge, reset ? reset_audio_path : NULL, NULL);
}

void rig_pipeline_declare_channels(const char *layout)
{
    if (rig_bridge_injected_channels(layout) == 0) {
        fprintf(stderr, "rig-device: the channels are \"%s\". Give up to %d of the capitals M, R and N, "
                        "with an M and at most one R.\n", layout ? layout : "", RIG_BRIDGE_MAX_CHANNELS);
        exit(EXIT_FAILURE);
    }
    strcpy(channels, layout);
}

/* After the pipeline's own start, since its channels size the window. */
static void start_bridge(void)
{
    size_t injected = channels[0] ? rig_bridge_injected_channels(channels) : 1;
    rig_bridge_init(&bridge, &(rig_bridge_config){
        .write = write_frame,
        .now_ms = now_ms,
        .free_heap_bytes = free_heap_bytes,
        .window = window,
        .window_samples = (uint32_t)(RIG_BRIDGE_WINDOW_SAMPLES * injected),
        .identity = {
            .boot_id = random_boot_id(),
            .is_virtual = true,
            .reset_reason = RESET_POWER_ON,
            .elf_sha256 = build_sha256,
            .project = RIG_PROJECT,
            .version = RIG_VERSION,
            .board = "native",
        },
    });
    rig_pipeline_offer_reset(reset_of_pipeline);
    rig_bridge_declare_channels(&bridge, channels); /* it refuses an empty layout, which leaves mono */
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0); /* a pipeline's printf() reaches the host's log before any crash */
    size_t count = rig_pipeline_init();
    if (count < 1 || count > RIG_BRIDGE_WINDOW_SAMPLES) {
        fprintf(stderr, "rig-device: rig_pipeline_init() returned %zu. Return a chunk size from 1 to %d.\n",
                count, RIG_BRIDGE_WINDOW_SAMPLES);
        return EXIT_FAILURE;
    }
    start_bridge();
    /* Exactly sized, so that ASan sees an overrun. */
    int16_t *chunk = calloc(count * (channels[0] ? strlen(channels) : 1), sizeof *chunk);
    if (!chunk) {
        die("rig-device: calloc");
    }
    while (receive()) {
        while (rig_bridge_input(&bridge, chunk, count) == RIG_BRIDGE_INJECTED) {
            process(chunk, count);
        }
    }
    free(chunk);
    return EXIT_SUCCESS;
}
