/* The smallest firmware that the rig can test: a microphone, the bridge, and a transparent audio path. */
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

#include "microphone.h"
#include "rig_bridge_esp.h"
#include "sdkconfig.h"

enum { AUDIO_STACK_BYTES = 4096, AUDIO_PRIORITY = 5, MIC1 = 1 };

static void audio_task(void *unused)
{
    (void)unused;
    static int16_t samples[MICROPHONE_CHUNK_SAMPLES];
    for (;;) {
        /* Read during injection too: the microphone's clock then paces injected audio in real time. */
        microphone_read(samples);
        rig_bridge_esp_input(samples, MICROPHONE_CHUNK_SAMPLES);
        int64_t began = rig_bridge_esp_frame_begins();
        /* A product's processing goes here. */
        rig_bridge_esp_frame_ends(began, MICROPHONE_CHUNK_SAMPLES);
        rig_bridge_esp_output(samples, MICROPHONE_CHUNK_SAMPLES);
    }
}

void app_main(void)
{
    const rig_bridge_esp_microphone microphone = {
        .mask = MIC1,
        .gain_centi_db = CONFIG_CORES3_MIC_GAIN_DB * 100,
    };
    microphone_start();
    ESP_ERROR_CHECK(rig_bridge_esp_start(microphone));
    BaseType_t created = xTaskCreate(audio_task, "audio", AUDIO_STACK_BYTES, NULL, AUDIO_PRIORITY, NULL);
    ESP_ERROR_CHECK(created == pdPASS ? ESP_OK : ESP_ERR_NO_MEM);
}
