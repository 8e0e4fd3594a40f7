/* The core behind a simulated codec, on stdin and stdout: wired_board LAYOUT WIRING [TROUBLE]
 *
 * WIRING has a letter for what each channel really carries:
 *   m  a microphone      q  one that is 20 dB down   c  a copy of the first channel
 *   0  zeros             s  stuck at one value       n  the converter's own noise
 *   x  that noise, and the room's sound 45 dB down
 * TROUBLE is "narrow", a link that loses frames of two raw channels, or "slow", an audio path that takes twice
 * real time over injected audio. With $ROOM set, that file or pipe is the room's sound, as 16 kHz PCM. */
#define _POSIX_C_SOURCE 200809L

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "rig_bridge.h"

enum { CHUNK = 160, CHUNK_MS = 10, RAW = 3, LONGEST_STATUS = 64 };

static rig_bridge bridge;
static int16_t window[RIG_BRIDGE_WINDOW_SAMPLES * RIG_BRIDGE_MAX_CHANNELS];
static const char *trouble = "";

static uint32_t now_ms(void *context)
{
    struct timespec now;
    (void)context;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

static bool write_frame(void *context, const uint8_t *frame, size_t size)
{
    unsigned raw = bridge.stream.source == RAW ? bridge.stream.raw_channels : 0;
    (void)context;
    if (!strcmp(trouble, "narrow") && (raw & (raw - 1)) && size > LONGEST_STATUS) {
        return false;
    }
    return write(STDOUT_FILENO, frame, size) == (ssize_t)size;
}

static int16_t convert(char wire, int sound, int16_t first)
{
    int noise = rand() % 121 - 60;
    switch (wire) {
    case 'm': return (int16_t)(sound + noise);
    case 'q': return (int16_t)((sound + noise) / 10);
    case 'x': return (int16_t)(sound / 180 + noise / 40);
    case 'n': return (int16_t)noise;
    case 'c': return first;
    case 's': return -1;
    default: return 0;
    }
}

/* The audio path is the sum of all channels, so that it hears whichever of them is the microphone. */
static rig_bridge_input_result process(const char *wiring, const int16_t *room)
{
    int16_t chunk[CHUNK * RIG_BRIDGE_MAX_CHANNELS], mixed[CHUNK] = {0};
    size_t channels = strlen(wiring);
    for (size_t i = 0; i < CHUNK * channels; i++) {
        chunk[i] = convert(wiring[i % channels], room[i / channels], i % channels ? chunk[i - i % channels] : 0);
    }
    rig_bridge_input_result result = rig_bridge_input(&bridge, chunk, CHUNK);
    if (result != RIG_BRIDGE_WAIT) {
        for (size_t i = 0; i < CHUNK * channels; i++) {
            mixed[i / channels] = (int16_t)(mixed[i / channels] + chunk[i] / 2);
        }
        rig_bridge_output(&bridge, mixed, CHUNK);
    }
    return result;
}

int main(int argc, char **argv)
{
    FILE *source = getenv("ROOM") ? fopen(getenv("ROOM"), "rb") : NULL;
    trouble = argc > 3 ? argv[3] : "";
    rig_bridge_init(&bridge, &(rig_bridge_config){
        .write = write_frame,
        .now_ms = now_ms,
        .window = window,
        .window_samples = sizeof window / sizeof *window / 2,
        .identity = {.boot_id = (uint32_t)getpid(), .is_virtual = true, .has_microphone = true, .project = "wired"},
    });
    rig_bridge_declare_channels(&bridge, argv[1]);
    for (uint32_t due_ms = now_ms(NULL);; due_ms += CHUNK_MS) {
        int16_t room[CHUNK] = {0};
        int32_t early_ms = (int32_t)(due_ms - now_ms(NULL));
        if (source && fread(room, sizeof room, 1, source) != 1) {
            return EXIT_SUCCESS;
        }
        if (!source && early_ms > 0) {
            poll(NULL, 0, early_ms);
        }
        while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0) {
            uint8_t bytes[4096];
            ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
            if (size <= 0) {
                return EXIT_SUCCESS;
            }
            rig_bridge_receive(&bridge, bytes, (size_t)size);
        }
        while (process(argv[2], room) == RIG_BRIDGE_INJECTED) {
            poll(NULL, 0, strcmp(trouble, "slow") ? 0 : 2 * CHUNK_MS);
        }
    }
}
