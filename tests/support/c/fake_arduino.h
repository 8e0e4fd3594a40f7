/* As much of arduino-esp32 and M5Unified as the library and its sketch use, on top of fake_esp_idf.h. */
#pragma once

#include "fake_esp_idf.h"

uint32_t millis();
void delay(uint32_t ms);
BaseType_t xPortGetCoreID();
BaseType_t xTaskCreatePinnedToCore(void (*task)(void *), const char *, int, void *, int, void *, BaseType_t core);
void setup();
void loop();

struct HWCDC {
    size_t setRxBufferSize(size_t size);
    size_t setTxBufferSize(size_t size);
    void begin(unsigned long baud);
    void end();
    int available();
    int availableForWrite();
    size_t read(uint8_t *bytes, size_t size);
    size_t write(const uint8_t *bytes, size_t size);
    size_t write(uint8_t byte) { return write(&byte, 1); }
    void println(const char *text);
};
extern HWCDC Serial;

struct M5Unified {
    void begin() {}
    struct {
        void end() {}
    } Speaker;
    struct Mic_Class {
        bool record(int16_t *samples, size_t count, uint32_t rate_hz, bool stereo);
        size_t isRecording();
    } Mic;
};
extern M5Unified M5;
