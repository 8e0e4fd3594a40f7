#include "uart_transport.h"

#include "freertos/FreeRTOS.h"

#include "driver/uart.h"
#include "sdkconfig.h"

#define PORT UART_NUM_1

enum { TX_PIN = 17, RX_PIN = 18 }; /* Port C */
enum { RX_FIFO_THRESHOLD = 32 };   /* the default, 120 of 128 bytes, leaves the interrupt under 0.1 ms */

/* uart_read_bytes() waits for all that it is asked for, so it is asked to wait for one byte only. */
static size_t read_uart(void *context, uint8_t *bytes, size_t size, uint32_t wait_ms)
{
    (void)context;
    if (uart_read_bytes(PORT, bytes, 1, pdMS_TO_TICKS(wait_ms)) != 1) {
        return 0;
    }
    int more = uart_read_bytes(PORT, bytes + 1, (uint32_t)size - 1, 0);
    return 1 + (more > 0 ? (size_t)more : 0);
}

/* With no flow control the line always drains, so this waits only while the baud rate is too low. */
static bool write_uart(void *context, const uint8_t *frame, size_t size)
{
    (void)context;
    return uart_write_bytes(PORT, frame, size) == (int)size;
}

const rig_bridge_esp_transport *uart_transport_open(void)
{
    static const rig_bridge_esp_transport transport = {.read = read_uart, .write = write_uart};
    const uart_config_t config = {
        .baud_rate = CONFIG_CORES3_BRIDGE_BAUD,
        .data_bits = UART_DATA_8_BITS,
        .parity = UART_PARITY_DISABLE,
        .stop_bits = UART_STOP_BITS_1,
        .flow_ctrl = UART_HW_FLOWCTRL_DISABLE,
        .source_clk = UART_SCLK_DEFAULT,
    };
    const int buffer_bytes = (int)rig_bridge_esp_buffer_bytes();

    ESP_ERROR_CHECK(uart_driver_install(PORT, buffer_bytes, buffer_bytes, 0, NULL, 0));
    ESP_ERROR_CHECK(uart_param_config(PORT, &config));
    ESP_ERROR_CHECK(uart_set_pin(PORT, TX_PIN, RX_PIN, UART_PIN_NO_CHANGE, UART_PIN_NO_CHANGE));
    ESP_ERROR_CHECK(uart_set_rx_full_threshold(PORT, RX_FIFO_THRESHOLD));
    return &transport;
}
