/* The device's end of the rig's serial link. Portable C11: no heap, no SDK, no floating point.
 *
 *     bytes from the host  ->  rig_bridge_receive()
 *     microphone  ->  rig_bridge_input()  ->  your audio path  ->  rig_bridge_output()
 *
 * Audio is 16 kHz. The output is mono, and so is the input unless rig_bridge_declare_channels() says otherwise.
 * Given `lock` and `unlock`, each call may come from another task.
 * No call may come from an interrupt handler, or from one of the callbacks. */
#ifndef RIG_BRIDGE_H
#define RIG_BRIDGE_H

#include "rig_bridge_frame.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RIG_BRIDGE_RATE_HZ 16000
#define RIG_BRIDGE_WINDOW_SAMPLES 2048 /* a good size for the window, for each channel: 128 ms */
#define RIG_BRIDGE_MAX_CHANNELS 8
#define RIG_BRIDGE_HOST_TIMEOUT_MS 5000
#define RIG_BRIDGE_TIMED_FRAMES 16 /* are sent together */

/* What Hello tells the host. The pointers must outlive the bridge; NULL reads as empty. */
typedef struct {
    uint32_t boot_id; /* random, so that the host notices a reboot */
    bool is_virtual;
    bool has_microphone;
    uint8_t reset_reason; /* numbered as esp_reset_reason_t */
    int16_t mic_gain_centi_db;
    uint8_t mic_mask;
    const uint8_t *elf_sha256; /* 32 bytes */
    const char *project;       /* this and the next two are cut at 32 bytes */
    const char *version;
    const char *board;
} rig_bridge_identity;

typedef struct {
    void *context; /* passed to every callback */
    /* Send all of the frame and return true, or none of it. The lock is held, so do not wait long. */
    bool (*write)(void *context, const uint8_t *frame, size_t size);
    uint32_t (*now_ms)(void *context);          /* monotonic; may wrap */
    uint32_t (*free_heap_bytes)(void *context); /* optional */
    void (*lock)(void *context);                /* optional, as a pair */
    void (*unlock)(void *context);

    int16_t *window;         /* holds injected audio until the audio path takes it */
    uint32_t window_samples; /* at least 512, and at least one chunk of every M and R channel */
    rig_bridge_identity identity;
} rig_bridge_config;

typedef struct {
    uint16_t id;
    uint8_t source;
    uint8_t state;
    bool ended;
    bool reset_due; /* the host asked for one, and the audio path has not had it yet */
    bool catching_up; /* it has had it, and has not asked for input since */
    uint32_t received, consumed, produced, bad_frames, overruns;
    uint32_t reported; /* `consumed` in the last Status that was written */
    uint32_t read_at, write_at;
    uint32_t reports; /* events and batches of frame times */
    bool wants_reports;
    bool interleaved;     /* injected audio has every M and R channel, and is not mono */
    uint8_t raw_channels; /* a bit for each channel that a RAW stream carries */
    uint8_t timed_frames; /* not sent yet */
} rig_bridge_stream;

/* The caller allocates it. Its fields are private. */
typedef struct {
    rig_bridge_config config;
    rig_bridge_stream stream;
    uint32_t host_heard_ms;
    void (*reset)(void *context);
    void *reset_context;
    char channels[RIG_BRIDGE_MAX_CHANNELS + 1];
    uint8_t channel_count; /* 0 until they are declared */
    rig_bridge_reader reader;
    rig_bridge_writer writer;
    uint32_t timed_us[RIG_BRIDGE_TIMED_FRAMES];
    uint16_t timed_samples[RIG_BRIDGE_TIMED_FRAMES];
} rig_bridge;

typedef enum {
    RIG_BRIDGE_USE_MICROPHONE, /* the samples are untouched: process them */
    RIG_BRIDGE_INJECTED,       /* the samples were replaced: process them */
    RIG_BRIDGE_WAIT,           /* the samples are untouched: let bytes arrive, then call again */
} rig_bridge_input_result;

/* Copies `config`. Returns false if it lacks something required; the bridge is then unusable. */
bool rig_bridge_init(rig_bridge *bridge, const rig_bridge_config *config);

/* Optional. `reset` has to put all of the audio path as it is at boot: filters, noise estimates, gain, and
 * audio that waits in buffers. The host then asks for it before each trial. It is called from inside
 * rig_bridge_input(), without the lock, just before the trial's first chunk is returned. */
void rig_bridge_offer_reset(rig_bridge *bridge, void (*reset)(void *context), void *context);

/* Optional, and before the first rig_bridge_receive(). `layout` has a letter for each interleaved channel that
 * rig_bridge_input() is given: M is a microphone, R the loudspeaker's reference, and N is unused.
 * Returns false, and changes nothing, unless it has up to 8 of those with an M and at most one R. */
bool rig_bridge_declare_channels(rig_bridge *bridge, const char *layout);

/* How many of a layout's channels the host injects, which sizes the window. 0 if the layout is not valid. */
size_t rig_bridge_injected_channels(const char *layout);

/* Take bytes from the host, split in any way. With `size` 0 it only checks the host's timeout. */
void rig_bridge_receive(rig_bridge *bridge, const uint8_t *bytes, size_t size);

/* Call at the head of the audio path, with each chunk from the microphone.
 * `count` is for one channel: `samples` holds that many of each declared channel, interleaved. */
rig_bridge_input_result rig_bridge_input(rig_bridge *bridge, int16_t *samples, size_t count);

/* Call at the tail of the audio path. It may lag the input, and `count` may be anything. */
void rig_bridge_output(rig_bridge *bridge, const int16_t *samples, size_t count);

/* Report that microphone audio was lost `count` more times.
 * After a reset, none counts until the next rig_bridge_input(): the reset left the microphone's queue full. */
void rig_bridge_overruns(rig_bridge *bridge, uint32_t count);

/* Report a decision, such as a wake word or a command, as soon as it is made. `label` is cut at 32 bytes. */
void rig_bridge_event(rig_bridge *bridge, const char *label);

/* Report that the audio path took `busy_us` microseconds over one frame of `count` samples. */
void rig_bridge_frame_time(rig_bridge *bridge, uint32_t busy_us, size_t count);

#ifdef __cplusplus
}
#endif

#endif
