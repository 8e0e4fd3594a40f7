/* Uses every public name of the released headers at its exact type. It is compiled, and never run. */
#include "rig_bridge.h"
#include "rig_bridge_esp.h"
#include "rig_pipeline.h"

#define KEEPS(value, type) _Static_assert(_Generic(&(value), type: 1, default: 0), #value " has another type")

KEEPS(rig_bridge_init, bool (*)(rig_bridge *, const rig_bridge_config *));
KEEPS(rig_bridge_receive, void (*)(rig_bridge *, const uint8_t *, size_t));
KEEPS(rig_bridge_input, rig_bridge_input_result (*)(rig_bridge *, int16_t *, size_t));
KEEPS(rig_bridge_output, void (*)(rig_bridge *, const int16_t *, size_t));
KEEPS(rig_bridge_overruns, void (*)(rig_bridge *, uint32_t));

KEEPS(rig_bridge_esp_start, esp_err_t (*)(rig_bridge_esp_microphone));
KEEPS(rig_bridge_esp_input, bool (*)(int16_t *, size_t));
KEEPS(rig_bridge_esp_output, void (*)(const int16_t *, size_t));
KEEPS(rig_bridge_esp_overrun, void (*)(void));

KEEPS(rig_pipeline_init, size_t (*)(void));
KEEPS(rig_pipeline_process, void (*)(int16_t *, size_t));
KEEPS(rig_pipeline_emit, void (*)(const int16_t *, size_t));

rig_bridge bridge; /* the caller allocates it, so its type has to stay complete */
rig_bridge_config config;
KEEPS(config.context, void **);
KEEPS(config.write, bool (**)(void *, const uint8_t *, size_t));
KEEPS(config.now_ms, uint32_t (**)(void *));
KEEPS(config.free_heap_bytes, uint32_t (**)(void *));
KEEPS(config.lock, void (**)(void *));
KEEPS(config.unlock, void (**)(void *));
KEEPS(config.window, int16_t **);
KEEPS(config.window_samples, uint32_t *);
KEEPS(config.identity, rig_bridge_identity *);
KEEPS(config.identity.boot_id, uint32_t *);
KEEPS(config.identity.is_virtual, bool *);
KEEPS(config.identity.has_microphone, bool *);
KEEPS(config.identity.reset_reason, uint8_t *);
KEEPS(config.identity.mic_gain_centi_db, int16_t *);
KEEPS(config.identity.mic_mask, uint8_t *);
KEEPS(config.identity.elf_sha256, const uint8_t **);
KEEPS(config.identity.project, const char **);
KEEPS(config.identity.version, const char **);
KEEPS(config.identity.board, const char **);

rig_bridge_esp_microphone microphone;
KEEPS(microphone.mask, uint8_t *);
KEEPS(microphone.gain_centi_db, int16_t *);

_Static_assert(RIG_BRIDGE_VERSION == 1 && RIG_BRIDGE_RATE_HZ == 16000, "the protocol has changed");
_Static_assert(RIG_BRIDGE_WINDOW_SAMPLES >= 2048, "a released chunk size no longer fits the window");
_Static_assert(RIG_BRIDGE_HOST_TIMEOUT_MS <= 5000, "a product's watchdog allows for 5 s");
_Static_assert(RIG_BRIDGE_USE_MICROPHONE == 0 && RIG_BRIDGE_INJECTED == 1 && RIG_BRIDGE_WAIT == 2,
               "the results of rig_bridge_input() are numbered otherwise");
