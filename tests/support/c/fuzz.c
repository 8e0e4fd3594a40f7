/* Reads its input as a script of calls on the core. A script can seal any body as a frame, so the CRC
 * does not keep the fuzzer out. With clang -fsanitize=fuzzer it is coverage-guided; with -DSEEDED it runs
 * a fixed series of random scripts. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "rig_bridge.h"

enum { START = 2, AUDIO_IN, END, AUDIO_OUT = 0x83, RAW = 3 };

static rig_bridge bridge;
static rig_bridge_reader host;
static uint32_t clock_ms;
static bool port_full;
static const char *layout; /* that was declared, or M */
static uint32_t mono_chunks, interleaved_chunks, raw_frames;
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

/* move_audio() gives each channel of the microphone its own number, from 1, as every sample. */
static void check_raw(const rig_bridge_frame *frame)
{
    size_t at = 4;
    while (at < frame->payload_bytes) {
        for (size_t channel = 0; layout[channel]; channel++) {
            if (bridge.stream.raw_channels >> channel & 1) {
                assert(at < frame->payload_bytes && rig_bridge_u16(frame->payload + at) == channel + 1);
                at += 2;
            }
        }
        assert(at > 4);
    }
    assert(rig_bridge_u32(frame->payload) + (at - 4) / 2 == bridge.stream.produced);
    raw_frames++;
}

static bool write_frame(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    rig_bridge_frame frame;
    for (size_t i = 0; i < size; i++) { /* every write is exactly one sound frame */
        rig_bridge_read_result result = rig_bridge_frame_read(&host, bytes[i], &frame);
        assert(result == (i + 1 == size ? RIG_BRIDGE_SOUND_FRAME : RIG_BRIDGE_NO_FRAME));
    }
    if (frame.type == AUDIO_OUT && bridge.stream.source == RAW) {
        check_raw(&frame);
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
    if (style & 12 && type == START) { /* usually what the device expects: a source, flags and channels */
        rig_bridge_frame_put(&writer, next() % 5u, 1);
        rig_bridge_frame_put(&writer, next(), 1);
        rig_bridge_frame_put(&writer, (uint32_t)next() >> (style & 128 ? 0 : 8 - strlen(layout)), 1);
    } else if (style & 12) { /* or the stream's position */
        rig_bridge_frame_put(&writer, bridge.stream.received, 4);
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

/* Random frames soon break a stream. These keep to the sequence and the credit, so that chunks fill. */
static void send_sound_audio(void)
{
    static rig_bridge_writer writer;
    uint32_t credit = bridge.config.window_samples - (bridge.stream.received - bridge.stream.consumed);
    uint32_t count = 2u * next() + 1;

    rig_bridge_frame_open(&writer, count < 16 ? END : AUDIO_IN, bridge.stream.id);
    rig_bridge_frame_put(&writer, bridge.stream.received, 4);
    for (uint32_t i = 0; i < count && i < credit; i++) {
        rig_bridge_frame_put(&writer, bridge.stream.received + i + 1, 2);
    }
    rig_bridge_frame_close(&writer);
    rig_bridge_receive(&bridge, writer.bytes, writer.size);
}

static void send_unframed(void)
{
    size_t size = next() / 4u, left = (size_t)(script_end - script);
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

/* Each channel gets the window's next sample, a copy of it, or zero, as docs/protocol.md says. */
static void check_injected(const int16_t *samples, size_t count, const rig_bridge_stream *before)
{
    uint32_t taken = 0, real = bridge.stream.consumed - before->consumed;

    for (size_t i = 0; i < count; i++) {
        for (const char *role = layout; *role; role++, samples++) {
            bool carried = *role == 'M' || (*role == 'R' && before->interleaved);
            uint32_t at = (before->read_at + taken) % bridge.config.window_samples;
            assert(*samples == (carried && taken < real ? bridge.config.window[at] : 0));
            taken += carried && before->interleaved;
        }
        taken += !before->interleaved;
    }
    assert(taken == real || (before->ended && taken > real));
    if (real > 0 && rig_bridge_injected_channels(layout) > 1) {
        ++*(before->interleaved ? &interleaved_chunks : &mono_chunks);
    }
}

static void move_audio(void)
{
    const rig_bridge_stream before = bridge.stream;
    size_t channels = strlen(layout), count = next();
    count = next() & 1 ? count * 9 : count / 4;
    int16_t *samples = malloc(count * channels * sizeof *samples); /* exactly sized, for ASan */
    for (size_t i = 0; i < count * channels; i++) {
        samples[i] = (int16_t)(i % channels + 1);
    }

    rig_bridge_input_result result = rig_bridge_input(&bridge, samples, count);
    if (result == RIG_BRIDGE_INJECTED) {
        check_injected(samples, count, &before);
    }
    for (size_t i = 0; result != RIG_BRIDGE_INJECTED && i < count * channels; i++) {
        assert(samples[i] == (int16_t)(i % channels + 1));
    }
    if (result != RIG_BRIDGE_WAIT) {
        rig_bridge_output(&bridge, samples, count);
    }
    free(samples);
}

/* Sometimes none, too many, or with a letter that is no channel. The device then stays mono. */
static void declare_channels(void)
{
    static char letters[RIG_BRIDGE_MAX_CHANNELS + 2];

    memset(letters, 0, sizeof letters);
    for (size_t i = next() % sizeof letters; i > 0; i--) {
        letters[i - 1] = "MMMMMMMMMMMMMMMMMMMMNNNNNNNRRRRx"[next() % 32];
    }
    layout = rig_bridge_declare_channels(&bridge, letters) ? letters : "M";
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
    config.identity.has_microphone = next() & 3;
    assert(rig_bridge_init(&bridge, &config));
    declare_channels();

    while (script < script_end) {
        uint8_t action = next();
        if (action < 90) {
            send_frame();
        } else if (action < 160) {
            send_sound_audio();
        } else if (action < 230) {
            move_audio();
        } else if (action < 231) {
            send_run_near_the_limit();
        } else if (action < 233) {
            send_unframed();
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
    uint32_t state = 1;
    for (int run = 0; run < 200; run++) {
        for (size_t i = 0; i < sizeof data; i++) {
            state = state * 1664525 + 1013904223;
            data[i] = (uint8_t)(state >> 24);
        }
        LLVMFuzzerTestOneInput(data, sizeof data);
    }
    printf("%u %u %u\n", (unsigned)mono_chunks, (unsigned)interleaved_chunks, (unsigned)raw_frames);
    return 0;
}
#endif
