/* The core as a shared library, with a clock and a port that a Python test controls. */
#include "rig_bridge.h"

rig_bridge bridge;
uint32_t clock_ms;
static int16_t window[RIG_BRIDGE_WINDOW_SAMPLES];

static uint32_t now_ms(void *context)
{
    (void)context;
    return clock_ms;
}

static uint32_t free_heap_bytes(void *context)
{
    (void)context;
    return 123456;
}

bool probe_boot(bool (*write)(void *, const uint8_t *, size_t), uint32_t window_samples)
{
    return rig_bridge_init(&bridge, &(rig_bridge_config){
        .write = write,
        .now_ms = now_ms,
        .free_heap_bytes = free_heap_bytes,
        .window = window,
        .window_samples = window_samples,
        .identity = {
            .boot_id = 7,
            .has_microphone = true,
            .reset_reason = 11,
            .mic_gain_centi_db = -150,
            .mic_mask = 3,
            .project = "a name of more than thirty-two bytes",
            .board = "probe",
        },
    });
}
