/* Arduino compiles only what is in src/, so this brings in the core from where other builds name it.
 * As with RigBridge.cpp, the linker drops it from a sketch that makes no call. */
#if !defined(RIG_BRIDGE) || RIG_BRIDGE

#include "../core/rig_bridge.c"
#include "../core/rig_bridge_frame.c"

#endif
