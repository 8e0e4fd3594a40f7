/* What a REPL does to the USB driver: it installs it with small rings, and waits in it for what is typed.
 * It echoes that in capitals, and "!" closes it. */
#include <ctype.h>

#include "fake_esp_idf.h"

static void console_task(void *unused)
{
    (void)unused;
    uint8_t byte = 0;
    while (usb_serial_jtag_read_bytes(&byte, 1, portMAX_DELAY) == 1 && byte != '!') {
        byte = (uint8_t)toupper(byte);
        usb_serial_jtag_write_bytes(&byte, 1, 0);
    }
    usb_serial_jtag_driver_uninstall();
    usb_serial_jtag_write_bytes("closed", 6, 0);
}

void console_start(void)
{
    usb_serial_jtag_driver_config_t config = {.tx_buffer_size = 256, .rx_buffer_size = 256};
    ESP_ERROR_CHECK(usb_serial_jtag_driver_install(&config));
    xTaskCreate(console_task, "console", 4096, NULL, 2, NULL);
    vTaskDelay(50); /* so that it is waiting by the time the bridge starts */
}
