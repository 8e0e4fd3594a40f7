/* Reads its input as a script of calls on the core. A script can seal any body as a frame, so the CRC
 * does not keep the fuzzer out. With clang -fsanitize=fuzzer it is coverage-guided; with -DSEEDED it runs
 * a fixed series of random scripts. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "rig_bridge.h"

static rig_bridge bridge;
static rig_bridge_reader host;
static uint32_t clock_ms;
static bool port_full;
static const uint8_t *script, *script_end;

static uint8_t next(void)
{
    return script < script_end ? *script++ : 0;
}

static uint32_t now_ms(void *context)
{
    (void)context;
    return clock_ms;
}

static bool write_frame(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    rig_bridge_frame frame;
    for (size_t i = 0; i < size; i++) { /* every write is exactly one sound frame */
        rig_bridge_read_result result = rig_bridge_frame_read(&host, bytes[i], &frame);
        assert(result == (i + 1 == size ? RIG_BRIDGE_SOUND_FRAME : RIG_BRIDGE_NO_FRAME));
    }
    return !port_full;
}

static void send_frame(void)
{
    static rig_bridge_writer writer;
    uint8_t type = next() % 8, style = next();
    rig_bridge_frame_open(&writer, type, style & 3 ? bridge.stream.id : next());
    if (style > 250) { /* start the body again, so that it can claim any version */
        writer = (rig_bridge_writer){.crc = UINT32_MAX, .code_at = 2, .size = 3, .bytes = {0, 0xF5}};
        rig_bridge_frame_put(&writer, next() | (uint32_t)type << 8, 4);
    }
    if (style & 12) { /* usually what the device expects next: a source, or the stream's position */
        rig_bridge_frame_put(&writer, type == 2 ? next() % 4u : bridge.stream.received, 4);
    }
    size_t size = next() * (style & 48 ? 4u : 1u) + (style & 64 ? 8u : 0u);
    for (uint8_t byte = next(), step = next(); size > 0; size--, byte = (uint8_t)(byte + step)) {
        rig_bridge_frame_put(&writer, byte, 1);
    }
    rig_bridge_frame_close(&writer);
    if (next() > 240) {
        writer.bytes[next() * 5u % writer.size] ^= next();
    }
    rig_bridge_receive(&bridge, writer.bytes, writer.size);
}

static void send_raw(void)
{
    size_t size = next() * 6u, left = (size_t)(script_end - script);
    size = size < left ? size : left;
    rig_bridge_receive(&bridge, script, size);
    script += size;
}

static void send_run_near_the_limit(void)
{
    uint8_t bytes[RIG_BRIDGE_MAX_FRAME_BYTES + 8] = {0, 0xF5};
    memset(bytes + 2, next(), sizeof bytes - 2);
    rig_bridge_receive(&bridge, bytes, sizeof bytes - next() % 16u);
}

static void move_audio(void)
{
    size_t count = next() * 9u;
    int16_t *samples = calloc(count, sizeof *samples); /* exactly sized, for ASan */
    if (rig_bridge_input(&bridge, samples, count) != RIG_BRIDGE_WAIT) {
        rig_bridge_output(&bridge, samples, count);
    }
    free(samples);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    script = data;
    script_end = data + size;
    clock_ms = UINT32_MAX - 3000;
    port_full = false;
    rig_bridge_config config = {.write = write_frame, .now_ms = now_ms};
    config.window_samples = RIG_BRIDGE_MAX_FRAME_SAMPLES + next() * 7u;
    config.window = malloc(config.window_samples * sizeof *config.window);
    config.identity.has_microphone = next() & 1;
    assert(rig_bridge_init(&bridge, &config));

    while (script < script_end) {
        uint8_t action = next();
        if (action < 160) {
            send_frame();
        } else if (action < 230) {
            move_audio();
        } else if (action < 231) {
            send_run_near_the_limit();
        } else if (action < 233) {
            send_raw();
        } else if (action < 243) {
            port_full = !port_full;
        } else if (action < 250) {
            clock_ms += next() * 32u;
        } else {
            rig_bridge_overruns(&bridge, next());
        }
        assert(bridge.stream.received - bridge.stream.consumed <= config.window_samples);
    }
    free(config.window);
    return 0;
}

#ifdef SEEDED
#include <stdio.h>

int main(void)
{
    static uint8_t data[2048];
    uint32_t state = 1, injected = 0;
    for (int run = 0; run < 200; run++) {
        for (size_t i = 0; i < sizeof data; i++) {
            state = state * 1664525 + 1013904223;
            data[i] = (uint8_t)(state >> 24);
        }
        LLVMFuzzerTestOneInput(data, sizeof data);
        injected += bridge.stream.consumed > 0;
    }
    printf("%u\n", (unsigned)injected);
    return 0;
}
#endif
