/* As much of ESP-IDF as the component and the app's main.c use, on POSIX threads. It runs their logic,
 * and says nothing about the real SDK. A tick is a millisecond. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CONFIG_RIG_BRIDGE_TASK_PRIORITY 10
#define CONFIG_CORES3_MIC_GAIN_DB 30
#define IRAM_ATTR

typedef int esp_err_t, BaseType_t;
enum { ESP_OK, ESP_ERR_NO_MEM, ESP_ERR_INVALID_ARG };
#define ESP_LOGW(tag, text) dprintf(1, "W %s: %s\r\n", tag, text)
#define ESP_ERROR_CHECK(error) ((error) == ESP_OK ? (void)0 : abort())
#define ESP_RETURN_ON_ERROR(error, tag, text) ESP_ERROR_CHECK(error)
#define ESP_RETURN_ON_FALSE(condition, error, tag, text) ESP_ERROR_CHECK((condition) ? ESP_OK : (error))

enum { pdPASS = 1, portMAX_DELAY = 1000000 };
#define pdMS_TO_TICKS(ms) (ms)
typedef sem_t StaticSemaphore_t, *SemaphoreHandle_t;
#define xSemaphoreCreateMutexStatic(storage) (sem_init(storage, 0, 1), storage)
#define xSemaphoreCreateBinaryStatic(storage) (sem_init(storage, 0, 0), storage)
#define xSemaphoreGive sem_post
void xSemaphoreTake(SemaphoreHandle_t semaphore, int ticks);
BaseType_t xTaskCreate(void (*task)(void *), const char *name, int stack, void *, int priority, void *);

typedef struct {
    uint32_t tx_buffer_size, rx_buffer_size;
} usb_serial_jtag_driver_config_t;
#define usb_serial_jtag_driver_install(config) ((void)(config), ESP_OK)
int usb_serial_jtag_read_bytes(void *bytes, size_t size, int ticks);
int usb_serial_jtag_write_bytes(const void *bytes, size_t size, int ticks);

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
