/* As rig_bridge_core.c, for the FreeRTOS port. They cannot be one file: the SDK has a STATUS too. */
#if !defined(RIG_BRIDGE) || RIG_BRIDGE

#define CONFIG_RIG_BRIDGE 1
#ifndef CONFIG_RIG_BRIDGE_TASK_PRIORITY
#define CONFIG_RIG_BRIDGE_TASK_PRIORITY 10
#endif

#include "../esp_idf/rig_bridge_esp.c"

#endif
