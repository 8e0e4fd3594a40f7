/* The bridge on ESP-IDF, over USB Serial/JTAG or a transport of your own. Audio is 16 kHz. The output is
 * mono, and so is the input unless rig_bridge_esp_declare_channels() says otherwise.
 * Any task may make any call. Until rig_bridge_esp_start() has succeeded, audio passes by untouched. */
#ifndef RIG_BRIDGE_ESP_H
#define RIG_BRIDGE_ESP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "esp_err.h"
#include "sdkconfig.h"

/* Arduino's SDK is built already, so its sdkconfig.h can never switch the bridge on. */
#if defined(ARDUINO) && !defined(CONFIG_RIG_BRIDGE) && !defined(CONFIG_RIG_BRIDGE_COMPONENT)
#error "Here these calls would compile to nothing. Install rig_bridge as a library, and include <RigBridge.h>."
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Reported to the host. The bridge itself never touches the microphone. */
typedef struct {
    uint8_t mask; /* bit 0 is MIC1, bit 1 is MIC2; 0 means that there is no microphone */
    int16_t gain_centi_db;
} rig_bridge_esp_microphone;

/* An ordered stream of bytes to and from the host, such as a UART. */
typedef struct {
    void *context; /* passed to both callbacks */
    /* Return as soon as any bytes have come, with their number, or with 0 after `wait_ms`. */
    size_t (*read)(void *context, uint8_t *bytes, size_t size, uint32_t wait_ms);
    /* Send all of the frame and return true, or none of it. The audio path waits meanwhile. */
    bool (*write)(void *context, const uint8_t *frame, size_t size);
} rig_bridge_esp_transport;

#if CONFIG_RIG_BRIDGE

/* Optional, and before the bridge starts. `layout` has a letter for each interleaved channel that
 * rig_bridge_esp_input() is given: M is a microphone, R the loudspeaker's reference, and N is unused.
 * It fails unless there are up to 8 of those, with an M and at most one R, and the bridge then will not start. */
esp_err_t rig_bridge_esp_declare_channels(const char *layout);

/* Call once, before or after anything else installs the USB Serial/JTAG driver. */
esp_err_t rig_bridge_esp_start(rig_bridge_esp_microphone microphone);

/* Or call this once, with a transport that is open already. It copies `transport`. */
esp_err_t rig_bridge_esp_start_over(rig_bridge_esp_microphone microphone,
                                    const rig_bridge_esp_transport *transport);

/* How much a transport has to buffer in each direction, for the channels that have been declared. */
size_t rig_bridge_esp_buffer_bytes(void);

/* Optional. Call it before rig_bridge_esp_start(), so that no host is told that there is none.
 * `reset` has to put all of the audio path as it is at boot: filters, noise estimates, gain, and audio that
 * waits in buffers. The rig then asks for it before each trial. It is called from inside
 * rig_bridge_esp_input(), just before the trial's first chunk is returned. */
void rig_bridge_esp_offer_reset(void (*reset)(void));

/* Call at the head of the audio path, with each chunk from the microphone, of up to 2048 samples.
 * `count` is for one channel: `samples` holds that many of each declared channel, interleaved.
 * Returns true if it replaced them with injected audio, for which it may wait up to 5 s. */
bool rig_bridge_esp_input(int16_t *samples, size_t count);

/* Call at the tail of the audio path. It may lag the input, and `count` may be anything. */
void rig_bridge_esp_output(const int16_t *samples, size_t count);

/* Report a decision, such as a wake word or a command, as soon as it is made. `label` is cut at 32 bytes. */
void rig_bridge_esp_event(const char *label);

/* Put these around the processing of each frame of `count` samples, and give the second what the first
 * returned. Leave out what only waits: reading the microphone, and the bridge's own input and output. */
int64_t rig_bridge_esp_frame_begins(void);
void rig_bridge_esp_frame_ends(int64_t began, size_t count);

/* Report that microphone audio was lost. This call alone is safe in an interrupt handler. */
void rig_bridge_esp_overrun(void);

#else

static inline esp_err_t rig_bridge_esp_declare_channels(const char *layout)
{
    (void)layout;
    return ESP_OK;
}

static inline esp_err_t rig_bridge_esp_start(rig_bridge_esp_microphone microphone)
{
    (void)microphone;
    return ESP_OK;
}

static inline esp_err_t rig_bridge_esp_start_over(rig_bridge_esp_microphone microphone,
                                                  const rig_bridge_esp_transport *transport)
{
    (void)microphone;
    (void)transport;
    return ESP_OK;
}

static inline size_t rig_bridge_esp_buffer_bytes(void)
{
    return 0;
}

static inline void rig_bridge_esp_offer_reset(void (*reset)(void))
{
    (void)reset;
}

static inline bool rig_bridge_esp_input(int16_t *samples, size_t count)
{
    (void)samples;
    (void)count;
    return false;
}

static inline void rig_bridge_esp_output(const int16_t *samples, size_t count)
{
    (void)samples;
    (void)count;
}

static inline void rig_bridge_esp_event(const char *label)
{
    (void)label;
}

static inline int64_t rig_bridge_esp_frame_begins(void)
{
    return 0;
}

static inline void rig_bridge_esp_frame_ends(int64_t began, size_t count)
{
    (void)began;
    (void)count;
}

/* Forced, because an interrupt handler in IRAM must not call into flash. */
static inline __attribute__((always_inline)) void rig_bridge_esp_overrun(void)
{
}

#endif

#ifdef __cplusplus
}
#endif

#endif
