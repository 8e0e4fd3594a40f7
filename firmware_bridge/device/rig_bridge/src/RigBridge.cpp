/* Arduino's USB Serial/JTAG class, HWCDC, as the bridge's transport.
 *
 * A #define in a sketch does not reach this file, so it is compiled unless a flag says not to. It has no
 * constructor to run, and so the linker drops all of it from a sketch that makes no call. */
#ifndef RIG_BRIDGE
#define RIG_BRIDGE 1
#endif

#if RIG_BRIDGE && ARDUINO_USB_MODE && ARDUINO_USB_CDC_ON_BOOT

#include "RigBridge.h"

#include <Arduino.h>

#include "../esp_idf/rig_bridge_esp_private.h"
#include "esp_system.h"

enum { WRITER_STACK_BYTES = 3072, WRITER_PRIORITY = 10, NUDGE_AFTER_MS = 20 };

/* The one frame that is being written. The core's lock keeps others out. */
static struct {
    StaticSemaphore_t storage[2];
    SemaphoreHandle_t given, done;
    const uint8_t *frame;
    size_t size;
    bool written;
} handover;

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        esp_system_abort(otherwise);
    }
}

static size_t read_serial(void *, uint8_t *bytes, size_t size, uint32_t wait_ms)
{
    for (uint32_t began_ms = millis(); Serial.available() <= 0; delay(1)) {
        if (millis() - began_ms >= wait_ms) {
            return 0;
        }
    }
    return Serial.read(bytes, size);
}

/* What HWCDC took while it thought that the cable was out, even for a moment, waits for its next write.
 * Hosts skip a spare zero. */
static void nudge()
{
    Serial.write(static_cast<uint8_t>(0));
}

/* Without room for all of it, HWCDC sends a part, or evicts older bytes and reports success. */
static bool write_whole(const uint8_t *frame, size_t size)
{
    for (uint32_t began_ms = millis(); Serial.availableForWrite() < static_cast<int>(size); delay(1)) {
        if (millis() - began_ms > RIG_BRIDGE_WRITE_WAIT_MS) {
            nudge();
            return false;
        }
    }
    return Serial.write(frame, size) == size;
}

static void writer_task(void *)
{
    for (;;) {
        xSemaphoreTake(handover.given, portMAX_DELAY);
        do {
            handover.written = write_whole(handover.frame, handover.size);
            xSemaphoreGive(handover.done);
        } while (xSemaphoreTake(handover.given, pdMS_TO_TICKS(NUDGE_AFTER_MS)));
        nudge();
    }
}

/* HWCDC's write flushes the USB FIFO. If its interrupt is filling that on the other core, the rest of the packet
 * is lost. So every frame is written by a task on the interrupt's core, which is the one that called begin(). */
static bool write_serial(void *, const uint8_t *frame, size_t size)
{
    handover.frame = frame;
    handover.size = size;
    xSemaphoreGive(handover.given);
    xSemaphoreTake(handover.done, portMAX_DELAY);
    return handover.written;
}

static void begin_serial(size_t buffer_bytes)
{
    if (Serial.available() >= 0) { /* it has begun, and its interrupt is using the buffers that have to go */
        Serial.end();
    }
    require(Serial.setRxBufferSize(buffer_bytes) && Serial.setTxBufferSize(buffer_bytes),
            "rig_bridge: no memory for Serial's buffers");
    Serial.begin(115200); /* USB ignores the rate */

    handover.given = xSemaphoreCreateBinaryStatic(&handover.storage[0]);
    handover.done = xSemaphoreCreateBinaryStatic(&handover.storage[1]);
    BaseType_t created = xTaskCreatePinnedToCore(writer_task, "rig_bridge_tx", WRITER_STACK_BYTES, nullptr,
                                                 WRITER_PRIORITY, nullptr, xPortGetCoreID());
    require(created == pdPASS, "rig_bridge: no memory for the task that writes to Serial");
}

/* Arduino compiles logging out by default, so the reason goes in the abort. */
void rig_bridge_arduino_start(const char *project, const char *version, const char *channels,
                              rig_bridge_esp_microphone microphone)
{
    const rig_bridge_esp_transport serial = {nullptr, read_serial, write_serial};

    esp_err_t error = rig_bridge_esp_declare_channels(channels);
    require(error != ESP_ERR_INVALID_STATE, "rig_bridge: the bridge has started already");
    require(error == ESP_OK, "rig_bridge: " RIG_BRIDGE_LAYOUT_RULE);
    begin_serial(rig_bridge_esp_buffer_bytes());
    Serial.println("rig_bridge: " RIG_BRIDGE_WARNING);

    error = rig_bridge_esp_serve(microphone, &serial, project, version);
    require(error != ESP_ERR_NOT_FOUND, "rig_bridge: " RIG_BRIDGE_HASH_RULE);
    require(error == ESP_OK, "rig_bridge: no memory to start");
}

#endif
