/* USB Serial/JTAG as the bridge's transport, shared with whatever else uses its driver.
 *
 * ESPHome and the REPL install the driver with rings too small for one frame. It cannot be resized, nor be
 * reinstalled under a task that waits in it, and a second reader would take bytes out of frames. So
 * CMakeLists.txt has the linker send everyone's calls to the __wrap_ functions here: the first to install the
 * driver gets the bridge's rings, and other readers get only the text between frames. */
#include <stdatomic.h>

#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"
#include "freertos/task.h"

#include "driver/usb_serial_jtag.h"
#include "esp_check.h"
#include "rig_bridge_esp_private.h"

#if CONFIG_VFS_SUPPORT_IO && CONFIG_ESP_CONSOLE_USB_SERIAL_JTAG_ENABLED
#define CONSOLE_SHARES_PORT 1
#include "driver/usb_serial_jtag_vfs.h"
#else
#define CONSOLE_SHARES_PORT 0
#endif

enum {
    UNDECLARED_CHANNELS = 3, /* a logger installs the driver before any are declared. The CoreS3 has 3 */
    TYPED_BYTES = 256,       /* as much as the REPL's own ring holds */
    HANDOVER_MS = 20,        /* how soon a reader that waits in the driver sees that the bridge has started */
    FRAME_MARKER = 0xF5,
};

static const char TAG[] = "rig_bridge";

static size_t ring_bytes; /* the smaller of the two, or 0 while there is no driver */
static QueueHandle_t typed;
static atomic_bool serving;

esp_err_t __real_usb_serial_jtag_driver_install(usb_serial_jtag_driver_config_t *config);
esp_err_t __real_usb_serial_jtag_driver_uninstall(void);
int __real_usb_serial_jtag_read_bytes(void *bytes, uint32_t size, TickType_t ticks);
bool __real_usb_serial_jtag_read_ready(void);
size_t __real_usb_serial_jtag_get_read_bytes_available(void) __attribute__((weak)); /* ESP-IDF 5.4.0 has none */

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static esp_err_t install(size_t tx_bytes, size_t rx_bytes)
{
    usb_serial_jtag_driver_config_t config = {
        .tx_buffer_size = (uint32_t)tx_bytes,
        .rx_buffer_size = (uint32_t)rx_bytes,
    };
    esp_err_t error = __real_usb_serial_jtag_driver_install(&config);
    if (error != ESP_OK) {
        return error;
    }
    ring_bytes = tx_bytes < rx_bytes ? tx_bytes : rx_bytes;
#if CONSOLE_SHARES_PORT
    /* Otherwise logs bypass the ring and land inside frames. Later, this would wait for a reader's lock. */
    usb_serial_jtag_vfs_use_driver();
#endif
    return ESP_OK;
}

/* Everyone else */

esp_err_t __wrap_usb_serial_jtag_driver_install(usb_serial_jtag_driver_config_t *config)
{
    size_t least = larger(rig_bridge_esp_buffer_bytes(), RIG_BRIDGE_BUFFER_BYTES(UNDECLARED_CHANNELS));
    if (atomic_load(&serving)) {
        return ESP_OK;
    }
    return install(larger(config->tx_buffer_size, least), larger(config->rx_buffer_size, least));
}

esp_err_t __wrap_usb_serial_jtag_driver_uninstall(void)
{
    if (atomic_load(&serving)) {
        return ESP_OK;
    }
    ring_bytes = 0;
    return __real_usb_serial_jtag_driver_uninstall();
}

int __wrap_usb_serial_jtag_read_bytes(void *bytes, uint32_t size, TickType_t ticks)
{
    while (!atomic_load(&serving)) {
        TickType_t turn = ticks < pdMS_TO_TICKS(HANDOVER_MS) ? ticks : pdMS_TO_TICKS(HANDOVER_MS);
        int count = __real_usb_serial_jtag_read_bytes(bytes, size, turn);
        if (count != 0 || size == 0 || turn == ticks) {
            return count;
        }
        ticks -= ticks == portMAX_DELAY ? 0 : turn;
    }
    uint32_t count = 0;
    while (count < size && xQueueReceive(typed, (uint8_t *)bytes + count, count ? 0 : ticks)) {
        count++;
    }
    return (int)count;
}

bool __wrap_usb_serial_jtag_read_ready(void)
{
    return atomic_load(&serving) ? uxQueueMessagesWaiting(typed) > 0 : __real_usb_serial_jtag_read_ready();
}

size_t __wrap_usb_serial_jtag_get_read_bytes_available(void)
{
    return atomic_load(&serving) ? uxQueueMessagesWaiting(typed)
                                 : __real_usb_serial_jtag_get_read_bytes_available();
}

/* The bridge */

/* A marker is never passed on: echoed after a frame, it would open another. */
static void pass_on_text(uint8_t byte)
{
    static bool after_zero, in_frame;

    in_frame = byte != 0 && (in_frame || (after_zero && byte == FRAME_MARKER));
    after_zero = byte == 0;
    if (!in_frame && byte != 0 && byte != FRAME_MARKER) {
        xQueueSend(typed, &byte, 0);
    }
}

static size_t read_usb(void *context, uint8_t *bytes, size_t size, uint32_t wait_ms)
{
    (void)context;
    int count = __real_usb_serial_jtag_read_bytes(bytes, (uint32_t)size, pdMS_TO_TICKS(wait_ms));
    for (int i = 0; i < count; i++) {
        pass_on_text(bytes[i]);
    }
    return count > 0 ? (size_t)count : 0;
}

static bool write_usb(void *context, const uint8_t *frame, size_t size)
{
    (void)context;
    return usb_serial_jtag_write_bytes(frame, size, pdMS_TO_TICKS(RIG_BRIDGE_WRITE_WAIT_MS)) == (int)size;
}

esp_err_t rig_bridge_esp_start(rig_bridge_esp_microphone microphone)
{
    static const rig_bridge_esp_transport usb = {.read = read_usb, .write = write_usb};
    const size_t needed = rig_bridge_esp_buffer_bytes();

    ESP_RETURN_ON_ERROR(ring_bytes ? ESP_OK : install(needed, needed), TAG,
                        "cannot install the USB Serial/JTAG driver: free some memory, or leave out Serial.begin()");
    ESP_RETURN_ON_FALSE(ring_bytes >= needed, ESP_ERR_INVALID_SIZE, TAG,
                        "the USB driver's rings are too small: declare the channels before it is installed");
    typed = typed ? typed : xQueueCreate(TYPED_BYTES, 1);
    ESP_RETURN_ON_FALSE(typed, ESP_ERR_NO_MEM, TAG, "no memory for the console's input");

    const bool was_serving = atomic_exchange(&serving, true);
    vTaskDelay(pdMS_TO_TICKS(2 * HANDOVER_MS)); /* until no other reader waits in the driver */
    esp_err_t error = rig_bridge_esp_start_over(microphone, &usb);
    atomic_store(&serving, was_serving || error == ESP_OK);
    return error;
}
