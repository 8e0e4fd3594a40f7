/* ESP-IDF's USB Serial/JTAG and UART drivers, and the app's microphones. */
#include <poll.h>
#include <unistd.h>

#include "fake_esp_idf.h"
#include "microphone.h"

static QueueHandle_t usb_ring, uart_ring;
static size_t usb_tx_bytes;

esp_err_t usb_serial_jtag_driver_install(usb_serial_jtag_driver_config_t *config)
{
    ESP_RETURN_ON_FALSE(!usb_ring, ESP_ERR_INVALID_STATE, "usb", "installed twice");
    usb_ring = xQueueCreate(config->rx_buffer_size, 1);
    usb_tx_bytes = config->tx_buffer_size;
    return ESP_OK;
}

esp_err_t usb_serial_jtag_driver_uninstall(void)
{
    usb_ring = NULL; /* a read now crashes, as it does on the chip */
    return ESP_OK;
}

int usb_serial_jtag_read_bytes(void *bytes, uint32_t size, TickType_t ticks)
{
    return (int)fake_read(usb_ring, bytes, size, ticks);
}

size_t usb_serial_jtag_get_read_bytes_available(void)
{
    return uxQueueMessagesWaiting(usb_ring);
}

bool usb_serial_jtag_read_ready(void)
{
    return uxQueueMessagesWaiting(usb_ring) > 0;
}

int usb_serial_jtag_write_bytes(const void *bytes, size_t size, TickType_t ticks)
{
    (void)ticks;
    return size > usb_tx_bytes ? 0 : (int)write(STDOUT_FILENO, bytes, size);
}

esp_err_t uart_driver_install(int port, int rx_bytes, int tx_bytes, int events, void *queue, int flags)
{
    (void)port, (void)tx_bytes, (void)events, (void)queue, (void)flags;
    uart_ring = xQueueCreate((size_t)rx_bytes, 1);
    return ESP_OK;
}

/* Unlike the USB driver, it waits for all of `size`. */
int uart_read_bytes(int port, uint8_t *bytes, uint32_t size, TickType_t ticks)
{
    size_t count = 0, more = 1;
    for ((void)port; count < size && more > 0; count += more) {
        more = fake_read(uart_ring, bytes + count, size - count, ticks);
    }
    return (int)count;
}

int uart_write_bytes(int port, const void *bytes, size_t size)
{
    (void)port;
    return (int)write(STDOUT_FILENO, bytes, size);
}

void microphone_start(void)
{
}

/* It counts, several times faster than real time. A released app reads this one alone. */
void microphone_read(int16_t samples[MICROPHONE_CHUNK_SAMPLES])
{
    static FILE *sound; /* the output of a command, if the environment names one */
    if (getenv("MICROPHONE")) {
        sound = sound ? sound : popen(getenv("MICROPHONE"), "r");
        if (fread(samples, sizeof *samples, MICROPHONE_CHUNK_SAMPLES, sound) != MICROPHONE_CHUNK_SAMPLES) {
            abort();
        }
        return;
    }
    poll(NULL, 0, 2);
    for (int16_t i = 0; i < MICROPHONE_CHUNK_SAMPLES; i++) {
        samples[i] = i;
    }
}

/* The second is the first, inverted. */
void microphone_read_both(int16_t samples[MICROPHONES * MICROPHONE_CHUNK_SAMPLES])
{
    int16_t first[MICROPHONE_CHUNK_SAMPLES];
    microphone_read(first);
    for (size_t i = 0; i < MICROPHONE_CHUNK_SAMPLES; i++) {
        samples[2 * i] = first[i];
        samples[2 * i + 1] = (int16_t)~first[i];
    }
}
