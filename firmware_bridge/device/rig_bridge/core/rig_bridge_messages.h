/* The protocol's numbers, and each message that the device sends. For rig_bridge.c alone.
 * It is a header so that a port has only two C files to compile. */
#ifndef RIG_BRIDGE_MESSAGES_H
#define RIG_BRIDGE_MESSAGES_H

#include "rig_bridge.h"

enum { HELLO_REQUEST = 0x01, START, AUDIO_IN, END, STOP, POLL };
enum { HELLO = 0x81, STATUS, AUDIO_OUT, DEVICE_EVENT, FRAME_TIMES };
enum { MICROPHONE, INJECT, ECHO, RAW };
enum { IDLE, RUNNING, DONE, BROKEN, REFUSED };
enum { FLAG_VIRTUAL = 1, FLAG_MICROPHONE = 2, FLAG_RESET = 4, FLAG_REPORTS = 8 };
enum { START_WITH_RESET = 1, START_WITH_REPORTS = 2, START_INTERLEAVED = 4 };
enum { FIELD_BYTES = 32, POSITION_BYTES = 4 };

static void put(rig_bridge *bridge, uint32_t value, size_t width_bytes)
{
    rig_bridge_frame_put(&bridge->writer, value, width_bytes);
}

static void put_text(rig_bridge *bridge, const char *text)
{
    for (size_t i = 0; i < FIELD_BYTES; i++) {
        put(bridge, text && *text ? (uint8_t)*text++ : 0, 1);
    }
}

static bool send_frame(rig_bridge *bridge)
{
    rig_bridge_frame_close(&bridge->writer);
    return bridge->config.write(bridge->config.context, bridge->writer.bytes, bridge->writer.size);
}

static void send_hello(rig_bridge *bridge, uint32_t token)
{
    const rig_bridge_identity *identity = &bridge->config.identity;
    int flags = (identity->is_virtual ? FLAG_VIRTUAL : 0) | (identity->has_microphone ? FLAG_MICROPHONE : 0) |
                (bridge->reset ? FLAG_RESET : 0) | FLAG_REPORTS;

    rig_bridge_frame_open(&bridge->writer, HELLO, 0);
    put(bridge, token, 4);
    put(bridge, identity->boot_id, 4);
    put(bridge, RIG_BRIDGE_RATE_HZ, 4);
    put(bridge, bridge->config.window_samples, 4);
    put(bridge, (uint32_t)flags, 1);
    put(bridge, identity->reset_reason, 1);
    put(bridge, (uint16_t)identity->mic_gain_centi_db, 2);
    put(bridge, identity->mic_mask, 1);
    for (size_t i = 0; i < FIELD_BYTES; i++) {
        put(bridge, identity->elf_sha256 ? identity->elf_sha256[i] : 0, 1);
    }
    put_text(bridge, identity->project);
    put_text(bridge, identity->version);
    put_text(bridge, identity->board);
    for (size_t i = 0; bridge->channel_count && i < RIG_BRIDGE_MAX_CHANNELS; i++) {
        put(bridge, (uint8_t)bridge->channels[i], 1);
    }
    send_frame(bridge);
}

static void send_status(rig_bridge *bridge, uint32_t token)
{
    const rig_bridge_config *config = &bridge->config;

    rig_bridge_frame_open(&bridge->writer, STATUS, bridge->stream.id);
    put(bridge, token, 4);
    put(bridge, config->identity.boot_id, 4);
    put(bridge, bridge->stream.state, 1);
    put(bridge, bridge->stream.received, 4);
    put(bridge, bridge->stream.consumed, 4);
    put(bridge, bridge->stream.produced, 4);
    put(bridge, bridge->stream.bad_frames, 4);
    put(bridge, bridge->stream.overruns, 4);
    put(bridge, config->free_heap_bytes ? config->free_heap_bytes(config->context) : 0, 4);
    put(bridge, bridge->stream.reports, 4);
    if (send_frame(bridge)) { /* otherwise the credit is still owed, and is offered again */
        bridge->stream.reported = bridge->stream.consumed;
    }
}

/* `produced` advances even if the frame is then dropped, so that the host sees the gap. */
static void open_audio_out(rig_bridge *bridge, size_t count)
{
    rig_bridge_frame_open(&bridge->writer, AUDIO_OUT, bridge->stream.id);
    put(bridge, bridge->stream.produced, POSITION_BYTES);
    bridge->stream.produced += (uint32_t)count;
}

/* Likewise `reports`. A dropped event must never read as one that the firmware did not raise. */
static void open_report(rig_bridge *bridge, uint8_t type)
{
    rig_bridge_frame_open(&bridge->writer, type, bridge->stream.id);
    bridge->stream.reports++;
}

static void send_frame_times(rig_bridge *bridge)
{
    if (bridge->stream.timed_frames == 0) {
        return;
    }
    open_report(bridge, FRAME_TIMES);
    for (size_t i = 0; i < bridge->stream.timed_frames; i++) {
        put(bridge, bridge->timed_us[i], 4);
        put(bridge, bridge->timed_samples[i], 2);
    }
    bridge->stream.timed_frames = 0;
    send_frame(bridge);
}

/* The chosen channels as the firmware read them. A frame holds whole moments, one sample of each. */
static void send_raw(rig_bridge *bridge, const int16_t *samples, size_t count)
{
    enum { MOMENTS = RIG_BRIDGE_MAX_FRAME_SAMPLES / RIG_BRIDGE_MAX_CHANNELS };

    for (size_t i = 0; i < count; i++) {
        if (i % MOMENTS == 0) {
            open_audio_out(bridge, 0);
        }
        for (size_t channel = 0; channel < bridge->channel_count; channel++, samples++) {
            if (bridge->stream.raw_channels >> channel & 1) {
                put(bridge, (uint16_t)*samples, 2);
                bridge->stream.produced++;
            }
        }
        if (i % MOMENTS == MOMENTS - 1 || i + 1 == count) {
            send_frame(bridge);
        }
    }
}

#endif
