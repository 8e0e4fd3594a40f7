set(sources main.c microphone.c)
if(CONFIG_CORES3_BRIDGE_UART)
    list(APPEND sources uart_transport.c)
endif()

idf_component_register(
    SRCS ${sources}
    PRIV_REQUIRES esp_driver_i2c esp_driver_i2s esp_driver_uart rig_bridge)
