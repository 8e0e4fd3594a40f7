#include "rig_bridge.h"

#include <string.h>

#include "rig_bridge_messages.h"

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

static bool is_listening(uint8_t source)
{
    return source == MICROPHONE || source == RAW;
}

static const char *layout_of(const rig_bridge *bridge)
{
    return bridge->channel_count ? bridge->channels : "M";
}

/* Counters wrap after 74 hours of mono audio, so they are only ever subtracted or compared for equality. */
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
    uint8_t flags = frame->payload_bytes >= 2 ? frame->payload[1] : 0;
    uint8_t raw_channels = frame->payload_bytes >= 3 ? frame->payload[2] : 0;
    bool offered = is_listening(source) ? bridge->config.identity.has_microphone : source <= ECHO;
    if (source == RAW && (raw_channels == 0 || raw_channels >> bridge->channel_count != 0)) {
        offered = false;
    }

    bridge->stream = (rig_bridge_stream){
        .id = frame->stream,
        .source = source,
        .reset_due = flags & START_WITH_RESET && bridge->reset && source != RAW,
        .wants_reports = flags & START_WITH_REPORTS,
        .interleaved = flags & START_INTERLEAVED,
        .raw_channels = raw_channels,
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
    if (frame->type != HELLO_REQUEST) { /* a new host's hellos must not keep a dead one's stream alive */
        bridge->host_heard_ms = bridge->config.now_ms(bridge->config.context);
    }

    bool current = frame->stream == bridge->stream.id && bridge->stream.state == RUNNING;
    bool takes_audio = current && !is_listening(bridge->stream.source);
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

/* Mono audio goes to every microphone, so that a host which knows nothing of channels still works.
 * `real` samples come from the window, and zeros follow. */
static void fill_chunk(rig_bridge *bridge, int16_t *samples, size_t count, size_t real)
{
    const char *layout = layout_of(bridge);
    bool interleaved = bridge->stream.interleaved;
    int16_t sample = 0;

    for (size_t i = 0; i < count; i++) {
        for (const char *role = layout; *role; role++) {
            if (interleaved ? *role != 'N' : role == layout) {
                sample = real > 0 ? *next_in_window(bridge, &bridge->stream.read_at) : 0;
                real -= real > 0;
            }
            *samples++ = *role == 'M' || (*role == 'R' && interleaved) ? sample : 0;
        }
    }
}

static rig_bridge_input_result take_injected(rig_bridge *bridge, int16_t *samples, size_t count)
{
    size_t buffered = buffered_samples(bridge);
    size_t wanted = bridge->stream.interleaved ? count * rig_bridge_injected_channels(layout_of(bridge)) : count;

    if (wanted > bridge->config.window_samples) { /* no amount of waiting would fill the chunk */
        enter(bridge, BROKEN);
        return RIG_BRIDGE_USE_MICROPHONE;
    }
    if (bridge->stream.ended && buffered == 0) {
        enter(bridge, DONE);
        return RIG_BRIDGE_USE_MICROPHONE;
    }
    if (!bridge->stream.ended && buffered < wanted) {
        if (bridge->stream.consumed != bridge->stream.reported) { /* the host may be waiting for credit */
            send_status(bridge, 0);
        }
        return RIG_BRIDGE_WAIT;
    }
    size_t real = buffered < wanted ? buffered : wanted;
    fill_chunk(bridge, samples, count, real);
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
        bridge->stream.catching_up = true;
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
    /* `rig qualify` looks for this text in images. Being volatile keeps it through any optimiser and linker. */
    const char *volatile marker = "cores3-rig bridge: for the bench only";

    (void)marker;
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

size_t rig_bridge_injected_channels(const char *layout)
{
    size_t microphones = 0, references = 0;

    for (size_t i = 0; layout && layout[i]; i++) {
        if (i == RIG_BRIDGE_MAX_CHANNELS || (layout[i] != 'M' && layout[i] != 'R' && layout[i] != 'N')) {
            return 0;
        }
        microphones += layout[i] == 'M';
        references += layout[i] == 'R';
    }
    return microphones > 0 && references <= 1 ? microphones + references : 0;
}

bool rig_bridge_declare_channels(rig_bridge *bridge, const char *layout)
{
    if (rig_bridge_injected_channels(layout) == 0) {
        return false;
    }
    lock(bridge);
    memset(bridge->channels, 0, sizeof bridge->channels);
    for (bridge->channel_count = 0; *layout; layout++) {
        bridge->channels[bridge->channel_count++] = *layout;
    }
    unlock(bridge);
    return true;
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
    bridge->stream.catching_up = false;
    rig_bridge_input_result result =
        is_running(bridge, INJECT) ? take_injected(bridge, samples, count) : RIG_BRIDGE_USE_MICROPHONE;
    if (bridge->stream.reset_due && (result == RIG_BRIDGE_INJECTED || is_running(bridge, MICROPHONE))) {
        reset_audio_path(bridge);
    }
    if (result == RIG_BRIDGE_USE_MICROPHONE && is_running(bridge, RAW)) {
        send_raw(bridge, samples, count);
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
    if ((is_carrying(bridge, MICROPHONE) && !bridge->stream.catching_up) || is_running(bridge, RAW)) {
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
