#include "rig_bridge_esp.h"

#include <stdatomic.h>
#include <stdio.h>

#include "freertos/FreeRTOS.h"
#include "freertos/semphr.h"
#include "freertos/task.h"

#include "driver/usb_serial_jtag.h"
#include "esp_app_desc.h"
#include "esp_attr.h"
#include "esp_check.h"
#include "esp_mac.h"
#include "esp_random.h"
#include "esp_system.h"
#include "esp_timer.h"
#include "rig_bridge.h"

#if CONFIG_VFS_SUPPORT_IO && CONFIG_ESP_CONSOLE_USB_SERIAL_JTAG_ENABLED
#define CONSOLE_SHARES_PORT 1
#include "driver/usb_serial_jtag_vfs.h"
#else
#define CONSOLE_SHARES_PORT 0
#endif

enum {
    USB_RING_BYTES = 8192, /* twice the window, because a full receive ring drops packets silently */
    WRITE_WAIT_MS = 10,    /* the audio path stalls for this long on each frame that nobody reads */
    IDLE_CHECK_MS = 100,
    TASK_STACK_BYTES = 3072,
};

static const char TAG[] = "rig_bridge";

static rig_bridge bridge;
static int16_t window[RIG_BRIDGE_WINDOW_SAMPLES];
static char board[sizeof "00:00:00:00:00:00"];
static SemaphoreHandle_t mutex, bytes_arrived;
static atomic_bool started;
static atomic_uint unreported_overruns;
static void (*reset_of_product)(void);

static bool write_frame(void *context, const uint8_t *frame, size_t size)
{
    (void)context;
    return usb_serial_jtag_write_bytes(frame, size, pdMS_TO_TICKS(WRITE_WAIT_MS)) == (int)size;
}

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

static void lock(void *context)
{
    (void)context;
    xSemaphoreTake(mutex, portMAX_DELAY);
}

static void unlock(void *context)
{
    (void)context;
    xSemaphoreGive(mutex);
}

static void receive_task(void *unused)
{
    (void)unused;
    for (;;) {
        uint8_t bytes[256];
        int size = usb_serial_jtag_read_bytes(bytes, sizeof bytes, pdMS_TO_TICKS(IDLE_CHECK_MS));
        /* Overruns first: one from before a Start is then discarded, and one from before a Stop counts. */
        rig_bridge_overruns(&bridge, atomic_exchange(&unreported_overruns, 0));
        rig_bridge_receive(&bridge, bytes, size > 0 ? (size_t)size : 0);
        xSemaphoreGive(bytes_arrived);
    }
}

static void reset_audio_path(void *context)
{
    (void)context;
    reset_of_product();
    atomic_store(&unreported_overruns, 0); /* nothing read the microphone meanwhile, and that is no fault */
}

static void offer_reset(void)
{
    rig_bridge_offer_reset(&bridge, reset_of_product ? reset_audio_path : NULL, NULL);
}

static bool init_core(rig_bridge_esp_microphone microphone)
{
    const esp_app_desc_t *app = esp_app_get_description();
    const rig_bridge_config config = {
        .write = write_frame,
        .now_ms = now_ms,
        .free_heap_bytes = free_heap_bytes,
        .lock = lock,
        .unlock = unlock,
        .window = window,
        .window_samples = RIG_BRIDGE_WINDOW_SAMPLES,
        .identity = {
            .boot_id = esp_random(),
            .has_microphone = microphone.mask != 0,
            .reset_reason = (uint8_t)esp_reset_reason(),
            .mic_gain_centi_db = microphone.gain_centi_db,
            .mic_mask = microphone.mask,
            .elf_sha256 = app->app_elf_sha256,
            .project = app->project_name,
            .version = app->version,
            .board = board,
        },
    };
    return rig_bridge_init(&bridge, &config);
}

esp_err_t rig_bridge_esp_start(rig_bridge_esp_microphone microphone)
{
    static StaticSemaphore_t mutex_storage, bytes_arrived_storage;
    usb_serial_jtag_driver_config_t usb = {
        .tx_buffer_size = USB_RING_BYTES,
        .rx_buffer_size = USB_RING_BYTES,
    };
    uint8_t mac[6];

    ESP_RETURN_ON_ERROR(usb_serial_jtag_driver_install(&usb), TAG,
                        "cannot install the USB Serial/JTAG driver: nothing else may install it");
#if CONSOLE_SHARES_PORT
    usb_serial_jtag_vfs_use_driver(); /* otherwise logs bypass the driver's ring and land inside frames */
#endif

    /* Spelt as the port's USB serial number is. */
    ESP_RETURN_ON_ERROR(esp_read_mac(mac, ESP_MAC_WIFI_STA), TAG, "cannot read the MAC address");
    snprintf(board, sizeof board, "%02X:%02X:%02X:%02X:%02X:%02X", mac[0], mac[1], mac[2], mac[3],
             mac[4], mac[5]);

    mutex = xSemaphoreCreateMutexStatic(&mutex_storage);
    bytes_arrived = xSemaphoreCreateBinaryStatic(&bytes_arrived_storage);
    ESP_RETURN_ON_FALSE(init_core(microphone), ESP_ERR_INVALID_ARG, TAG, "the core refused its settings");
    offer_reset(); /* before any hello is answered */
    BaseType_t created =
        xTaskCreate(receive_task, TAG, TASK_STACK_BYTES, NULL, CONFIG_RIG_BRIDGE_TASK_PRIORITY, NULL);
    ESP_RETURN_ON_FALSE(created == pdPASS, ESP_ERR_NO_MEM, TAG, "no memory for the task that reads USB");

    atomic_store(&started, true);
    ESP_LOGW(TAG, "a USB host can hear and replace the microphone: this build is for the bench only");
    return ESP_OK;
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
    atomic_fetch_add(&unreported_overruns, 1);
}
