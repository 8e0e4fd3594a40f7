/* What rig_bridge_esp.c shares with its transports: USB Serial/JTAG, and Arduino's Serial. */
#ifndef RIG_BRIDGE_ESP_PRIVATE_H
#define RIG_BRIDGE_ESP_PRIVATE_H

#include "../core/rig_bridge.h" /* Arduino puts only src/ on the include path */
#include "rig_bridge_esp.h"

/* The host may send a whole window at once, and a full receive buffer drops bytes silently.
 * One channel's worth more is for framing, polls and logs. */
#define RIG_BRIDGE_BUFFER_BYTES(injected_channels) \
    (((injected_channels) + 1) * RIG_BRIDGE_WINDOW_SAMPLES * sizeof(int16_t))

#define RIG_BRIDGE_WRITE_WAIT_MS 10 /* the audio path stalls for this long on each frame that nobody reads */

#define RIG_BRIDGE_WARNING "a host can hear and replace the microphone: this build is for the bench only"
#define RIG_BRIDGE_LAYOUT_RULE "give the channels as up to 8 of the capitals M, R and N, with an M and at most one R"
#define RIG_BRIDGE_HASH_RULE \
    "this build cannot be told from others: give esptool elf2image the option --elf-sha256-offset 0xb0"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts the bridge. A NULL `project` or `version` is taken from the application's description. */
esp_err_t rig_bridge_esp_serve(rig_bridge_esp_microphone microphone, const rig_bridge_esp_transport *transport,
                               const char *project, const char *version);

#ifdef __cplusplus
}
#endif

#endif
