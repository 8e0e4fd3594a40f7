/* A UART as the bridge's transport, for a product whose USB port is taken. Any failure aborts. */
#ifndef UART_TRANSPORT_H
#define UART_TRANSPORT_H

#include "rig_bridge_esp.h"

/* Declare the channels first: they size the driver's buffers. */
const rig_bridge_esp_transport *uart_transport_open(void);

#endif
