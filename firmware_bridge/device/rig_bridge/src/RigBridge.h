/* The bridge on Arduino, over Serial. Start it with rig_bridge_arduino_start(). Every other call is the
 * ESP-IDF component's, and esp_idf/rig_bridge_esp.h documents it. */
#ifndef RIG_BRIDGE_ARDUINO_H
#define RIG_BRIDGE_ARDUINO_H

/* There is no default: either one would be wrong in silence. */
#ifndef RIG_BRIDGE
#error "Define RIG_BRIDGE as 1 for the bench or 0 for residents: above this #include, or with -D in build_flags."
#else
static_assert(RIG_BRIDGE == 0 || RIG_BRIDGE == 1, "Define RIG_BRIDGE as 1 or 0."); /* #if reads ON as 0 */
#define CONFIG_RIG_BRIDGE RIG_BRIDGE
#endif

#include "../esp_idf/rig_bridge_esp.h"

#if RIG_BRIDGE

#if !(ARDUINO_USB_MODE && ARDUINO_USB_CDC_ON_BOOT)
__attribute__((error("Serial is not the USB Serial/JTAG port. Set USB Mode to Hardware CDC and JTAG, and enable "
                     "USB CDC On Boot: -DARDUINO_USB_MODE=1 -DARDUINO_USB_CDC_ON_BOOT=1.")))
#endif
/* Call once, in setup(), before another task uses Serial. It begins Serial, and on any failure aborts and says
 * why. `project` and `version` name the build in reports, and have to last. `channels` is a layout as for
 * rig_bridge_esp_declare_channels(): "M" for mono. */
void rig_bridge_arduino_start(const char *project, const char *version, const char *channels,
                              rig_bridge_esp_microphone microphone);

#else

static inline void rig_bridge_arduino_start(const char *, const char *, const char *, rig_bridge_esp_microphone)
{
}

#endif

#endif
