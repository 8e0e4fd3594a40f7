// The smallest M5Unified sketch that the rig can test: two microphones, the bridge, and an audio path that
// passes on the first of them unchanged.
#ifndef RIG_BRIDGE   // in PlatformIO, platformio.ini decides
#define RIG_BRIDGE 0 // 1 for the bench only: anyone with a USB cable can then listen
#endif

#include <M5Unified.h>
#include <RigBridge.h>

constexpr uint32_t RATE_HZ = 16000;
constexpr size_t MICROPHONES = 2;
constexpr size_t CHUNK_SAMPLES = 512; // of each
constexpr size_t BUFFERS = 3;         // M5.Mic holds two, and the third is processed

static int16_t buffers[BUFFERS][MICROPHONES * CHUNK_SAMPLES];
static size_t next_buffer;

// record() only queues a buffer. It returns once the one that was queued two calls earlier is full.
static void queue_buffer()
{
    if (!M5.Mic.record(buffers[next_buffer], MICROPHONES * CHUNK_SAMPLES, RATE_HZ, true)) {
        esp_system_abort("microphone: M5.Mic does not start");
    }
    next_buffer = (next_buffer + 1) % BUFFERS;
}

static int16_t *read_microphones()
{
    if (!M5.Mic.isRecording()) { // it filled both buffers while loop() was busy, and had nowhere to record
        rig_bridge_esp_overrun();
    }
    queue_buffer();
    return buffers[next_buffer];
}

void setup()
{
    const rig_bridge_esp_microphone microphone = {0b11, 3300}; // MIC1 and MIC2, at M5Unified's 33 dB
    rig_bridge_arduino_start("cores3_sketch", "1.0", "MM", microphone);

    M5.begin();
    M5.Speaker.end(); // it shares the microphones' I2S clocks
    queue_buffer();
    queue_buffer();
}

void loop()
{
    static int16_t samples[CHUNK_SAMPLES];

    // Read during injection too: the microphone's clock then paces injected audio in real time.
    int16_t *both = read_microphones();
    rig_bridge_esp_input(both, CHUNK_SAMPLES);
    int64_t began = rig_bridge_esp_frame_begins();
    for (size_t i = 0; i < CHUNK_SAMPLES; i++) {
        samples[i] = both[MICROPHONES * i];
    }
    // A product's processing goes here.
    rig_bridge_esp_frame_ends(began, CHUNK_SAMPLES);
    rig_bridge_esp_output(samples, CHUNK_SAMPLES);
}
