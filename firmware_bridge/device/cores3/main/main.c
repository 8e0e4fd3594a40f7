/* The smallest firmware that the rig can test: two microphones, the bridge, and an audio path that passes on
 * the first of them unchanged. */
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

#include "microphone.h"
#include "rig_bridge_esp.h"
#include "sdkconfig.h"
#include "uart_transport.h"

enum { AUDIO_STACK_BYTES = 4096, AUDIO_PRIORITY = 5, MIC1 = 1, MIC2 = 2 };

static void audio_task(void *unused)
{
    (void)unused;
    static int16_t both[MICROPHONES * MICROPHONE_CHUNK_SAMPLES], samples[MICROPHONE_CHUNK_SAMPLES];
    for (;;) {
        /* Read during injection too: the microphone's clock then paces injected audio in real time. */
        microphone_read_both(both);
        rig_bridge_esp_input(both, MICROPHONE_CHUNK_SAMPLES);
        int64_t began = rig_bridge_esp_frame_begins();
        for (size_t i = 0; i < MICROPHONE_CHUNK_SAMPLES; i++) {
            samples[i] = both[MICROPHONES * i];
        }
        /* A product's processing goes here. */
        rig_bridge_esp_frame_ends(began, MICROPHONE_CHUNK_SAMPLES);
        rig_bridge_esp_output(samples, MICROPHONE_CHUNK_SAMPLES);
    }
}

void app_main(void)
{
    const rig_bridge_esp_microphone microphone = {
        .mask = MIC1 | MIC2,
        .gain_centi_db = CONFIG_CORES3_MIC_GAIN_DB * 100,
    };
    microphone_start();
    ESP_ERROR_CHECK(rig_bridge_esp_declare_channels("MM"));
#if CONFIG_CORES3_BRIDGE_UART
    ESP_ERROR_CHECK(rig_bridge_esp_start_over(microphone, uart_transport_open()));
#else
    ESP_ERROR_CHECK(rig_bridge_esp_start(microphone));
#endif
    BaseType_t created = xTaskCreate(audio_task, "audio", AUDIO_STACK_BYTES, NULL, AUDIO_PRIORITY, NULL);
    ESP_ERROR_CHECK(created == pdPASS ? ESP_OK : ESP_ERR_NO_MEM);
}
