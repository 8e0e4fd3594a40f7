/* HWCDC with its hazards: 256-byte buffers unless they are set, input that overflows silently, writes that
 * fall short or evict older bytes once the host has stopped reading, and bytes lost by a write from the core that
 * its interrupt is not on. */
#include "fake_arduino.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

HWCDC Serial;
M5Unified M5;

enum { DEFAULT_BYTES = 256, TX_TIMEOUT_MS = 100, CABLE_OUT_MS = 300 };

static QueueHandle_t rx;
static std::mutex tx_lock;
static std::string tx;
static size_t tx_bytes;
static bool begun, connected = true;
static bool sending; /* the transmit interrupt is on. Only a write turns it on */
static BaseType_t interrupt_core;
static thread_local BaseType_t this_core; /* setup() and loop() are on 1, and a task that is not pinned is on 0 */

BaseType_t xPortGetCoreID()
{
    return this_core;
}

BaseType_t xTaskCreatePinnedToCore(void (*task)(void *), const char *, int, void *data, int, void *, BaseType_t core)
{
    std::thread([=] { this_core = core, task(data); }).detach();
    return pdPASS;
}

uint32_t millis()
{
    static const int64_t boot_us = esp_timer_get_time();
    return static_cast<uint32_t>((esp_timer_get_time() - boot_us) / 1000);
}

void delay(uint32_t ms)
{
    poll(nullptr, 0, static_cast<int>(ms));
}

static size_t tx_room()
{
    ssize_t sent = sending && !tx.empty() ? write(STDOUT_FILENO, tx.data(), tx.size()) : 0;
    if (sent > 0) {
        tx.erase(0, static_cast<size_t>(sent));
        connected = true;
    }
    return tx_bytes - tx.size();
}

static void require_stopped()
{
    if (begun) {
        esp_system_abort("a buffer was freed under the USB interrupt");
    }
}

size_t HWCDC::setRxBufferSize(size_t size)
{
    require_stopped();
    rx = size ? xQueueCreate(size, 1) : nullptr;
    return size;
}

size_t HWCDC::setTxBufferSize(size_t size)
{
    require_stopped();
    tx.clear();
    return tx_bytes = size;
}

void HWCDC::begin(unsigned long)
{
    if (!rx) {
        setRxBufferSize(DEFAULT_BYTES);
    }
    if (!tx_bytes) {
        setTxBufferSize(DEFAULT_BYTES);
    }
    begun = true;
    interrupt_core = this_core;
}

void HWCDC::end()
{
    begun = false;
    setRxBufferSize(0);
    setTxBufferSize(0);
}

int HWCDC::available()
{
    if (!rx) {
        return -1;
    }
    availableForWrite(); /* the bridge polls this, which stands in for the interrupt */
    fake_receive(rx, 0);
    return static_cast<int>(uxQueueMessagesWaiting(rx));
}

int HWCDC::availableForWrite()
{
    std::lock_guard<std::mutex> held(tx_lock);
    return static_cast<int>(tx_room());
}

size_t HWCDC::read(uint8_t *bytes, size_t size)
{
    return fake_read(rx, bytes, size, 0);
}

size_t HWCDC::write(const uint8_t *bytes, size_t size)
{
    std::lock_guard<std::mutex> held(tx_lock);
    const char *text = reinterpret_cast<const char *>(bytes);

    sending = !getenv("CABLE_OUT") || millis() > CABLE_OUT_MS;
    sending &= !getenv("CABLE_GLITCHES") || size == 1;
    if (!sending || !connected) {
        tx.append(text, size);
        tx.erase(0, tx.size() - std::min(tx.size(), tx_bytes));
        return size;
    }
    size_t done = this_core == interrupt_core ? 0 : size / 2;
    for (uint32_t began_ms = millis(); connected; delay(1)) {
        size_t part = std::min(size - done, tx_room());
        tx.append(text + done, part);
        tx_room();
        if ((done += part) == size) {
            break;
        }
        connected = millis() - began_ms < TX_TIMEOUT_MS;
    }
    return done;
}

void HWCDC::println(const char *text)
{
    std::string line = std::string(text) + "\r\n";
    write(reinterpret_cast<const uint8_t *>(line.data()), line.size());
}

static std::deque<int16_t *> queued;

/* A buffer is filled only when a third needs its slot, at twice real time. The first microphone counts from
 * boot, and the second is the first, inverted. */
bool M5Unified::Mic_Class::record(int16_t *samples, size_t count, uint32_t rate_hz, bool stereo)
{
    static uint16_t sample;
    if (queued.size() == 2) {
        delay(static_cast<uint32_t>(count * 250 / rate_hz));
        for (size_t i = 0; i < count; i += 2, sample++) {
            queued.front()[i] = static_cast<int16_t>(sample);
            queued.front()[i + 1] = static_cast<int16_t>(~sample);
        }
        queued.pop_front();
    }
    queued.push_back(samples);
    return stereo;
}

size_t M5Unified::Mic_Class::isRecording()
{
    return getenv("MIC_RUNS_DRY") ? 0 : queued.size();
}

void app_main()
{
    this_core = 1;
    fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    for (setup();;) {
        loop();
    }
}
