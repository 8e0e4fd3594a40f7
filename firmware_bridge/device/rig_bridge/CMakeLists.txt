set(sources)
if(CONFIG_RIG_BRIDGE)
    set(sources core/rig_bridge.c core/rig_bridge_frame.c esp_idf/rig_bridge_esp.c esp_idf/rig_bridge_esp_usb.c)
endif()

# Requirements are read before the configuration, so they cannot depend on the switch.
idf_component_register(
    SRCS ${sources}
    INCLUDE_DIRS core esp_idf
    PRIV_REQUIRES esp_app_format esp_driver_usb_serial_jtag esp_timer vfs)

# rig_bridge_esp_usb.c says why. -u links it in, wherever its callers come in the link order.
if(CONFIG_RIG_BRIDGE)
    foreach(call driver_install driver_uninstall read_bytes read_ready get_read_bytes_available)
        target_link_libraries(${COMPONENT_LIB} INTERFACE "-Wl,--wrap=usb_serial_jtag_${call}")
    endforeach()
    target_link_libraries(${COMPONENT_LIB} INTERFACE "-u __wrap_usb_serial_jtag_driver_install")
endif()
