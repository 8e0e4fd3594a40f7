/* As much of ESP-IDF as the component and the app use, on POSIX threads. It runs their logic, and says
 * nothing about the real SDK. A tick is a millisecond, and the host is on stdin and stdout. */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CONFIG_RIG_BRIDGE_TASK_PRIORITY 10
#define CONFIG_CORES3_MIC_GAIN_DB 30
#define CONFIG_CORES3_BRIDGE_BAUD 921600
#define IRAM_ATTR

typedef int esp_err_t, BaseType_t;
enum { ESP_OK, ESP_ERR_NO_MEM, ESP_ERR_INVALID_ARG, ESP_ERR_INVALID_STATE, ESP_ERR_INVALID_SIZE, ESP_ERR_NOT_FOUND };
void esp_system_abort(const char *reason);
#ifdef ARDUINO /* which compiles logging out */
#define ESP_LOGW(tag, text) ((void)(tag))
#else
#define ESP_LOGW(tag, text) dprintf(1, "W %s: %s\r\n", tag, text)
#endif
#define ESP_ERROR_CHECK(error) ((error) == ESP_OK ? (void)0 : esp_system_abort("ESP_ERROR_CHECK failed"))
#define ESP_RETURN_ON_FALSE(condition, error, tag, text) \
    if (!(condition)) return ESP_LOGW(tag, text), (error)
#define ESP_RETURN_ON_ERROR(call, tag, text) \
    do { esp_err_t result = (call); ESP_RETURN_ON_FALSE(result == ESP_OK, result, tag, text); } while (0)

typedef uint32_t TickType_t;
enum { pdPASS = 1, portMAX_DELAY = 1000000 };
#define pdMS_TO_TICKS(ms) ((TickType_t)(ms))
#define vTaskDelay(ticks) poll(NULL, 0, (int)(ticks))
typedef sem_t StaticSemaphore_t, *SemaphoreHandle_t;
#define xSemaphoreCreateMutexStatic(storage) (sem_init(storage, 0, 1), storage)
#define xSemaphoreCreateBinaryStatic(storage) (sem_init(storage, 0, 0), storage)
#define xSemaphoreGive sem_post
bool xSemaphoreTake(SemaphoreHandle_t semaphore, TickType_t ticks);
BaseType_t xTaskCreate(void (*task)(void *), const char *name, int stack, void *, int priority, void *);

typedef struct fake_queue *QueueHandle_t; /* of bytes */
QueueHandle_t xQueueCreate(size_t size, size_t item_bytes);
size_t uxQueueMessagesWaiting(QueueHandle_t queue);
void xQueueSend(QueueHandle_t queue, const uint8_t *byte, TickType_t ticks);
bool xQueueReceive(QueueHandle_t queue, uint8_t *byte, TickType_t ticks);

/* A driver's receive side at its worst: all that the host has sent comes at once, and what does not fit
 * in `ring` is dropped silently. */
void fake_receive(QueueHandle_t ring, TickType_t ticks);
size_t fake_read(QueueHandle_t ring, uint8_t *bytes, size_t size, TickType_t ticks);

typedef struct {
    uint32_t tx_buffer_size, rx_buffer_size;
} usb_serial_jtag_driver_config_t;
esp_err_t usb_serial_jtag_driver_install(usb_serial_jtag_driver_config_t *config);
esp_err_t usb_serial_jtag_driver_uninstall(void);
int usb_serial_jtag_read_bytes(void *bytes, uint32_t size, TickType_t ticks);
int usb_serial_jtag_write_bytes(const void *bytes, size_t size, TickType_t ticks);
bool usb_serial_jtag_read_ready(void);
size_t usb_serial_jtag_get_read_bytes_available(void);

typedef struct {
    int baud_rate, data_bits, parity, stop_bits, flow_ctrl, source_clk;
} uart_config_t;
enum { UART_NUM_1, UART_DATA_8_BITS, UART_PARITY_DISABLE, UART_STOP_BITS_1, UART_HW_FLOWCTRL_DISABLE, UART_SCLK_DEFAULT };
#define uart_param_config(port, config) ((void)(config), ESP_OK)
#define uart_set_pin(...) ESP_OK
#define uart_set_rx_full_threshold(...) ESP_OK
esp_err_t uart_driver_install(int port, int rx_bytes, int tx_bytes, int events, void *queue, int flags);
int uart_read_bytes(int port, uint8_t *bytes, uint32_t size, TickType_t ticks);
int uart_write_bytes(int port, const void *bytes, size_t size);

typedef struct {
    char version[32], project_name[32];
    uint8_t app_elf_sha256[32];
} esp_app_desc_t;
const esp_app_desc_t *esp_app_get_description(void);
enum { ESP_MAC_WIFI_STA };
esp_err_t esp_read_mac(uint8_t *mac, int type);
int64_t esp_timer_get_time(void);
#define esp_random() 4u
#define esp_reset_reason() 1
#define esp_get_free_heap_size() 300000u

void app_main(void);

#ifdef __cplusplus
}
#endif
