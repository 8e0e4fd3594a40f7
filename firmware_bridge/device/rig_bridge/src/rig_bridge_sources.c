/* Arduino compiles only what is in src/, so this brings in the C files that the ESP-IDF component has too.
 * As with RigBridge.cpp, the linker drops them from a sketch that makes no call. */
#if !defined(RIG_BRIDGE) || RIG_BRIDGE

#define CONFIG_RIG_BRIDGE 1
#ifndef CONFIG_RIG_BRIDGE_TASK_PRIORITY
#define CONFIG_RIG_BRIDGE_TASK_PRIORITY 10
#endif

#include "../core/rig_bridge.c"
#include "../core/rig_bridge_frame.c"
#include "../esp_idf/rig_bridge_esp.c"

#endif
