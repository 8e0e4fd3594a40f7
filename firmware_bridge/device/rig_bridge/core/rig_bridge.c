#include "rig_bridge.h"

#include <string.h>

enum { HELLO_REQUEST = 0x01, START, AUDIO_IN, END, STOP, POLL };
enum { HELLO = 0x81, STATUS, AUDIO_OUT, DEVICE_EVENT, FRAME_TIMES };
enum { MICROPHONE, INJECT, ECHO };
enum { IDLE, RUNNING, DONE, BROKEN, REFUSED };
enum { FLAG_VIRTUAL = 1, FLAG_MICROPHONE = 2, FLAG_RESET = 4, FLAG_REPORTS = 8 };
enum { START_WITH_RESET = 1, START_WITH_REPORTS = 2 };
enum { FIELD_BYTES = 32, POSITION_BYTES = 4 };

static void lock(rig_bridge *bridge)
{
    if (bridge->config.lock) {
        bridge->config.lock(bridge->config.context);
    }
}

static void unlock(rig_bridge *bridge)
{
    if (bridge->config.unlock) {
        bridge->config.unlock(bridge->config.context);
    }
}

static bool is_running(const rig_bridge *bridge, uint8_t source)
{
    return bridge->stream.state == RUNNING && bridge->stream.source == source;
}

/* Counters wrap after 74 hours, so they are only ever subtracted or compared for equality. */
static uint32_t buffered_samples(const rig_bridge *bridge)
{
    return bridge->stream.received - bridge->stream.consumed;
}

static int16_t *next_in_window(rig_bridge *bridge, uint32_t *at)
{
    int16_t *slot = &bridge->config.window[*at];
    *at = *at + 1 == bridge->config.window_samples ? 0 : *at + 1;
    return slot;
}

/* Device to host */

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

static void enter(rig_bridge *bridge, uint8_t state)
{
    send_frame_times(bridge);
    bridge->stream.state = state;
    send_status(bridge, 0);
}

static void consume(rig_bridge *bridge, size_t count)
{
    bridge->stream.consumed += (uint32_t)count;
    if (bridge->stream.consumed - bridge->stream.reported >= bridge->config.window_samples / 4) {
        send_status(bridge, 0);
    }
}

/* A host that died mid-stream must not leave the product deaf, or its microphone on the wire. */
static void check_host_timeout(rig_bridge *bridge)
{
    if (bridge->stream.state == RUNNING &&
        bridge->config.now_ms(bridge->config.context) - bridge->host_heard_ms >= RIG_BRIDGE_HOST_TIMEOUT_MS) {
        enter(bridge, BROKEN);
    }
}

/* Host to device */

static void on_start(rig_bridge *bridge, const rig_bridge_frame *frame)
{
    uint8_t source = frame->payload[0];
    bool offered = source == MICROPHONE ? bridge->config.identity.has_microphone : source <= ECHO;
    uint8_t flags = frame->payload_bytes >= 2 ? frame->payload[1] : 0;

    bridge->stream = (rig_bridge_stream){
        .id = frame->stream,
        .source = source,
        .reset_due = flags & START_WITH_RESET && bridge->reset,
        .wants_reports = flags & START_WITH_REPORTS,
    };
    enter(bridge, offered ? RUNNING : REFUSED);
}

static void on_audio_in(rig_bridge *bridge, const rig_bridge_frame *frame)
{
    const uint8_t *pcm = frame->payload + POSITION_BYTES;
    size_t count = (frame->payload_bytes - POSITION_BYTES) / 2;

    if (bridge->stream.ended || rig_bridge_u32(frame->payload) != bridge->stream.received ||
        count > bridge->config.window_samples - buffered_samples(bridge)) {
        enter(bridge, BROKEN);
        return;
    }
    bridge->stream.received += (uint32_t)count;
    if (bridge->stream.source == ECHO) {
        open_audio_out(bridge, count);
        for (size_t i = 0; i < count; i++) {
            put(bridge, rig_bridge_u16(pcm + 2 * i), 2);
        }
        send_frame(bridge);
        consume(bridge, count);
    } else {
        for (size_t i = 0; i < count; i++) {
            *next_in_window(bridge, &bridge->stream.write_at) = (int16_t)rig_bridge_u16(pcm + 2 * i);
        }
    }
}

static void on_end(rig_bridge *bridge, uint32_t total_samples)
{
    bridge->stream.ended = true;
    if (total_samples != bridge->stream.received) {
        enter(bridge, BROKEN);
    } else if (bridge->stream.source == ECHO) {
        enter(bridge, DONE);
    }
}

static bool is_well_formed(const rig_bridge_frame *frame)
{
    size_t size = frame->payload_bytes;
    switch (frame->type) {
    case START:
        return size >= 1;
    case AUDIO_IN:
        return size > POSITION_BYTES && size <= POSITION_BYTES + 2 * RIG_BRIDGE_MAX_FRAME_SAMPLES &&
               size % 2 == 0;
    case STOP:
        return true;
    default:
        return size >= 4;
    }
}

static void on_frame(rig_bridge *bridge, const rig_bridge_frame *frame)
{
    uint32_t word = frame->payload_bytes >= 4 ? rig_bridge_u32(frame->payload) : 0;

    if (frame->version != RIG_BRIDGE_VERSION) {
        if (frame->type == HELLO_REQUEST) { /* so that any host can learn which version this is */
            send_hello(bridge, word);
        }
        return;
    }
    if (frame->type < HELLO_REQUEST || frame->type > POLL) {
        return;
    }
    if (!is_well_formed(frame)) {
        bridge->stream.bad_frames++;
        return;
    }
    bridge->host_heard_ms = bridge->config.now_ms(bridge->config.context);

    bool current = frame->stream == bridge->stream.id && bridge->stream.state == RUNNING;
    bool takes_audio = current && bridge->stream.source != MICROPHONE;
    if (frame->type == HELLO_REQUEST) {
        send_hello(bridge, word);
    } else if (frame->type == POLL) {
        send_status(bridge, word);
    } else if (frame->type == START && frame->stream != 0) {
        on_start(bridge, frame);
    } else if (frame->type == AUDIO_IN && takes_audio) {
        on_audio_in(bridge, frame);
    } else if (frame->type == END && takes_audio) {
        on_end(bridge, word);
    } else if (frame->type == STOP && current) {
        enter(bridge, DONE);
    }
}

/* The audio path */

static rig_bridge_input_result take_injected(rig_bridge *bridge, int16_t *samples, size_t count)
{
    size_t buffered = buffered_samples(bridge);

    if (count > bridge->config.window_samples) { /* no amount of waiting would fill the chunk */
        enter(bridge, BROKEN);
        return RIG_BRIDGE_USE_MICROPHONE;
    }
    if (bridge->stream.ended && buffered == 0) {
        enter(bridge, DONE);
        return RIG_BRIDGE_USE_MICROPHONE;
    }
    if (!bridge->stream.ended && buffered < count) {
        if (bridge->stream.consumed != bridge->stream.reported) { /* the host may be waiting for credit */
            send_status(bridge, 0);
        }
        return RIG_BRIDGE_WAIT;
    }
    size_t real = buffered < count ? buffered : count;
    for (size_t i = 0; i < count; i++) {
        samples[i] = i < real ? *next_in_window(bridge, &bridge->stream.read_at) : 0;
    }
    consume(bridge, real);
    return RIG_BRIDGE_INJECTED;
}

/* A reset may be slow, so polls are answered meanwhile. A stream that starts meanwhile gets its own. */
static void reset_audio_path(rig_bridge *bridge)
{
    uint16_t id = bridge->stream.id;
    void (*reset)(void *) = bridge->reset;
    void *context = bridge->reset_context;

    unlock(bridge);
    if (reset) {
        reset(context);
    }
    lock(bridge);
    if (bridge->stream.id == id) {
        bridge->stream.reset_due = false;
    }
}

/* Until its reset, what the audio path gives or loses belongs to the time before the stream. */
static bool is_carrying(const rig_bridge *bridge, uint8_t source)
{
    return is_running(bridge, source) && !bridge->stream.reset_due;
}

static bool is_reporting(const rig_bridge *bridge)
{
    return bridge->stream.wants_reports && (is_carrying(bridge, INJECT) || is_carrying(bridge, MICROPHONE));
}

bool rig_bridge_init(rig_bridge *bridge, const rig_bridge_config *config)
{
    memset(bridge, 0, sizeof *bridge);
    bridge->config = *config;
    return config->write && config->now_ms && !config->lock == !config->unlock && config->window &&
           config->window_samples >= RIG_BRIDGE_MAX_FRAME_SAMPLES;
}

void rig_bridge_offer_reset(rig_bridge *bridge, void (*reset)(void *context), void *context)
{
    lock(bridge);
    bridge->reset = reset;
    bridge->reset_context = context;
    unlock(bridge);
}

void rig_bridge_receive(rig_bridge *bridge, const uint8_t *bytes, size_t size)
{
    lock(bridge);
    for (size_t i = 0; i < size; i++) {
        rig_bridge_frame frame;
        rig_bridge_read_result result = rig_bridge_frame_read(&bridge->reader, bytes[i], &frame);
        if (result == RIG_BRIDGE_SOUND_FRAME) {
            on_frame(bridge, &frame);
        } else if (result == RIG_BRIDGE_BAD_FRAME) {
            bridge->stream.bad_frames++;
        }
    }
    check_host_timeout(bridge);
    unlock(bridge);
}

rig_bridge_input_result rig_bridge_input(rig_bridge *bridge, int16_t *samples, size_t count)
{
    lock(bridge);
    check_host_timeout(bridge);
    rig_bridge_input_result result =
        is_running(bridge, INJECT) ? take_injected(bridge, samples, count) : RIG_BRIDGE_USE_MICROPHONE;
    if (bridge->stream.reset_due && (result == RIG_BRIDGE_INJECTED || is_running(bridge, MICROPHONE))) {
        reset_audio_path(bridge);
    }
    unlock(bridge);
    return result;
}

void rig_bridge_output(rig_bridge *bridge, const int16_t *samples, size_t count)
{
    lock(bridge);
    while (count > 0 && (is_carrying(bridge, INJECT) || is_carrying(bridge, MICROPHONE))) {
        size_t part = count < RIG_BRIDGE_MAX_FRAME_SAMPLES ? count : RIG_BRIDGE_MAX_FRAME_SAMPLES;
        open_audio_out(bridge, part);
        for (size_t i = 0; i < part; i++) {
            put(bridge, (uint16_t)*samples++, 2);
        }
        send_frame(bridge);
        count -= part;
    }
    unlock(bridge);
}

void rig_bridge_overruns(rig_bridge *bridge, uint32_t count)
{
    lock(bridge);
    if (is_carrying(bridge, MICROPHONE)) {
        bridge->stream.overruns += count;
    }
    unlock(bridge);
}

void rig_bridge_event(rig_bridge *bridge, const char *label)
{
    lock(bridge);
    if (is_reporting(bridge)) {
        open_report(bridge, DEVICE_EVENT);
        bool injected = bridge->stream.source == INJECT;
        put(bridge, injected ? bridge->stream.consumed : bridge->stream.produced, POSITION_BYTES);
        put_text(bridge, label);
        send_frame(bridge);
    }
    unlock(bridge);
}

void rig_bridge_frame_time(rig_bridge *bridge, uint32_t busy_us, size_t count)
{
    lock(bridge);
    if (is_reporting(bridge) && count > 0) {
        size_t at = bridge->stream.timed_frames++;
        bridge->timed_us[at] = busy_us;
        bridge->timed_samples[at] = count < UINT16_MAX ? (uint16_t)count : UINT16_MAX;
        if (bridge->stream.timed_frames == RIG_BRIDGE_TIMED_FRAMES) {
            send_frame_times(bridge);
        }
    }
    unlock(bridge);
}
