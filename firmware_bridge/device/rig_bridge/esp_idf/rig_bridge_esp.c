/* The core on FreeRTOS, over any transport. The Arduino library compiles this too, on ESP-IDF 4.4 and later. */
#include "rig_bridge_esp.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "freertos/FreeRTOS.h"
#include "freertos/semphr.h"
#include "freertos/task.h"

#include "esp_attr.h"
#include "esp_check.h"
#include "esp_mac.h"
#include "esp_random.h"
#include "esp_system.h"
#include "esp_timer.h"
#include "rig_bridge_esp_private.h"

#if __has_include("esp_app_desc.h")
#include "esp_app_desc.h"
#else
#include "esp_ota_ops.h"
#define esp_app_get_description esp_ota_get_app_description
#endif

enum { IDLE_CHECK_MS = 100, TASK_STACK_BYTES = 4096 };

static const char TAG[] = "rig_bridge";

static rig_bridge bridge;
static rig_bridge_esp_transport host;
static char channels[RIG_BRIDGE_MAX_CHANNELS + 1];
static bool channels_refused;
static char board[sizeof "00:00:00:00:00:00"];
static SemaphoreHandle_t mutex, bytes_arrived;
static atomic_bool started;
static atomic_bool catching_up; /* the core's own rule would come too late: overruns reach it from another task */
static atomic_uint unreported_overruns;
static void (*reset_of_product)(void);

static uint32_t now_ms(void *context)
{
    (void)context;
    return (uint32_t)(esp_timer_get_time() / 1000);
}

static uint32_t free_heap_bytes(void *context)
{
    (void)context;
    return esp_get_free_heap_size();
}

static void take_mutex(void *context)
{
    (void)context;
    xSemaphoreTake(mutex, portMAX_DELAY);
}

static void give_mutex(void *context)
{
    (void)context;
    xSemaphoreGive(mutex);
}

static void receive_task(void *unused)
{
    (void)unused;
    for (;;) {
        uint8_t bytes[256];
        size_t size = host.read(host.context, bytes, sizeof bytes, IDLE_CHECK_MS);
        /* Overruns first: one from before a Start is then discarded, and one from before a Stop counts. */
        rig_bridge_overruns(&bridge, atomic_exchange(&unreported_overruns, 0));
        rig_bridge_receive(&bridge, bytes, size <= sizeof bytes ? size : 0); /* a driver's -1 is no size */
        xSemaphoreGive(bytes_arrived);
    }
}

static void reset_product(void *context)
{
    (void)context;
    atomic_store(&catching_up, true); /* nothing reads the microphone meanwhile, and that is no fault */
    atomic_store(&unreported_overruns, 0);
    reset_of_product();
}

static void offer_reset(void)
{
    rig_bridge_offer_reset(&bridge, reset_of_product ? reset_product : NULL, NULL);
}

static size_t injected_channels(void)
{
    return channels[0] ? rig_bridge_injected_channels(channels) : 1;
}

static bool has_build_hash(void)
{
    static const uint8_t none[32];
    return memcmp(esp_app_get_description()->app_elf_sha256, none, sizeof none) != 0;
}

static bool init_core(rig_bridge_esp_microphone microphone, const char *project, const char *version)
{
    const esp_app_desc_t *app = esp_app_get_description();
    const size_t window_samples = injected_channels() * RIG_BRIDGE_WINDOW_SAMPLES;
    const rig_bridge_config config = {
        .context = host.context,
        .write = host.write,
        .now_ms = now_ms,
        .free_heap_bytes = free_heap_bytes,
        .lock = take_mutex,
        .unlock = give_mutex,
        .window = malloc(window_samples * sizeof(int16_t)),
        .window_samples = (uint32_t)window_samples,
        .identity = {
            .boot_id = esp_random(),
            .has_microphone = microphone.mask != 0,
            .reset_reason = (uint8_t)esp_reset_reason(),
            .mic_gain_centi_db = microphone.gain_centi_db,
            .mic_mask = microphone.mask,
            .elf_sha256 = app->app_elf_sha256,
            .project = project ? project : app->project_name,
            .version = version ? version : app->version,
            .board = board,
        },
    };
    return rig_bridge_init(&bridge, &config) && (!channels[0] || rig_bridge_declare_channels(&bridge, channels));
}

esp_err_t rig_bridge_esp_declare_channels(const char *layout)
{
    ESP_RETURN_ON_FALSE(!atomic_load(&started), ESP_ERR_INVALID_STATE, TAG,
                        "declare the channels before the bridge starts");
    channels_refused = rig_bridge_injected_channels(layout) == 0;
    ESP_RETURN_ON_FALSE(!channels_refused, ESP_ERR_INVALID_ARG, TAG, RIG_BRIDGE_LAYOUT_RULE);
    memcpy(channels, layout, strlen(layout) + 1);
    return ESP_OK;
}

size_t rig_bridge_esp_buffer_bytes(void)
{
    return RIG_BRIDGE_BUFFER_BYTES(injected_channels());
}

esp_err_t rig_bridge_esp_serve(rig_bridge_esp_microphone microphone, const rig_bridge_esp_transport *transport,
                               const char *project, const char *version)
{
    static StaticSemaphore_t mutex_storage, bytes_arrived_storage;
    uint8_t mac[6];

    ESP_RETURN_ON_FALSE(!atomic_load(&started), ESP_ERR_INVALID_STATE, TAG, "the bridge has started already");
    /* As mono, interleaved channels would be taken for audio at several times the rate. */
    ESP_RETURN_ON_FALSE(!channels_refused, ESP_ERR_INVALID_ARG, TAG, RIG_BRIDGE_LAYOUT_RULE);
    ESP_RETURN_ON_FALSE(transport && transport->read && transport->write, ESP_ERR_INVALID_ARG, TAG,
                        "give the transport both a read and a write");
    ESP_RETURN_ON_FALSE(has_build_hash(), ESP_ERR_NOT_FOUND, TAG, RIG_BRIDGE_HASH_RULE);
    host = *transport;

    /* Spelt as the port's USB serial number is. */
    ESP_RETURN_ON_ERROR(esp_read_mac(mac, ESP_MAC_WIFI_STA), TAG, "cannot read the MAC address");
    snprintf(board, sizeof board, "%02X:%02X:%02X:%02X:%02X:%02X", mac[0], mac[1], mac[2], mac[3],
             mac[4], mac[5]);

    mutex = xSemaphoreCreateMutexStatic(&mutex_storage);
    bytes_arrived = xSemaphoreCreateBinaryStatic(&bytes_arrived_storage);
    ESP_RETURN_ON_FALSE(init_core(microphone, project, version), ESP_ERR_NO_MEM, TAG, "no memory for the window");
    offer_reset(); /* before any hello is answered */
    BaseType_t created =
        xTaskCreate(receive_task, TAG, TASK_STACK_BYTES, NULL, CONFIG_RIG_BRIDGE_TASK_PRIORITY, NULL);
    ESP_RETURN_ON_FALSE(created == pdPASS, ESP_ERR_NO_MEM, TAG, "no memory for the task that reads the host");

    atomic_store(&started, true);
    return ESP_OK;
}

esp_err_t rig_bridge_esp_start_over(rig_bridge_esp_microphone microphone,
                                    const rig_bridge_esp_transport *transport)
{
    esp_err_t error = rig_bridge_esp_serve(microphone, transport, NULL, NULL);
    if (error == ESP_OK) {
        ESP_LOGW(TAG, RIG_BRIDGE_WARNING);
    }
    return error;
}

void rig_bridge_esp_offer_reset(void (*reset)(void))
{
    reset_of_product = reset;
    if (atomic_load(&started)) {
        offer_reset();
    }
}

bool rig_bridge_esp_input(int16_t *samples, size_t count)
{
    if (!atomic_load(&started)) {
        return false;
    }
    atomic_store(&catching_up, false);
    rig_bridge_input_result result;
    while ((result = rig_bridge_input(&bridge, samples, count)) == RIG_BRIDGE_WAIT) {
        xSemaphoreTake(bytes_arrived, pdMS_TO_TICKS(IDLE_CHECK_MS));
    }
    return result == RIG_BRIDGE_INJECTED;
}

void rig_bridge_esp_output(const int16_t *samples, size_t count)
{
    if (atomic_load(&started)) {
        rig_bridge_output(&bridge, samples, count);
    }
}

void rig_bridge_esp_event(const char *label)
{
    if (atomic_load(&started)) {
        rig_bridge_event(&bridge, label);
    }
}

int64_t rig_bridge_esp_frame_begins(void)
{
    return esp_timer_get_time();
}

void rig_bridge_esp_frame_ends(int64_t began, size_t count)
{
    int64_t busy_us = esp_timer_get_time() - began;
    if (atomic_load(&started)) {
        rig_bridge_frame_time(&bridge, busy_us < UINT32_MAX ? (uint32_t)busy_us : UINT32_MAX, count);
    }
}

void IRAM_ATTR rig_bridge_esp_overrun(void)
{
    if (!atomic_load(&catching_up)) {
        atomic_fetch_add(&unreported_overruns, 1);
    }
}
