/* The core as a bare Xtensa program for qemu-user: 32 bits, unsigned char, and faults on unaligned loads. */
#include "rig_bridge.h"
#include "rig_pipeline.h"

enum { READ = 12, WRITE = 13, EXIT = 118 };

static rig_bridge bridge;
static int16_t window[RIG_BRIDGE_WINDOW_SAMPLES], chunk[RIG_BRIDGE_WINDOW_SAMPLES];

static long system_call(long number, long first, const void *second, size_t third)
{
    register long a2 __asm__("a2") = number;
    register long a6 __asm__("a6") = first;
    register const void *a3 __asm__("a3") = second;
    register size_t a4 __asm__("a4") = third;
    __asm__ volatile("syscall" : "+r"(a2) : "r"(a6), "r"(a3), "r"(a4) : "memory");
    return a2;
}

static bool write_frame(void *context, const uint8_t *frame, size_t size)
{
    (void)context;
    return system_call(WRITE, 1, frame, size) == (long)size; /* a pipe takes a frame whole */
}

static uint32_t stopped_clock(void *context)
{
    (void)context;
    return 0;
}

void rig_pipeline_emit(const int16_t *samples, size_t count)
{
    rig_bridge_output(&bridge, samples, count);
}

void _start(void)
{
    static const rig_bridge_config config = {
        .write = write_frame,
        .now_ms = stopped_clock,
        .window = window,
        .window_samples = RIG_BRIDGE_WINDOW_SAMPLES,
        .identity = {
            .boot_id = 0x80C0FFEE,
            .is_virtual = true,
            .elf_sha256 = (const uint8_t *)"thirty-two bytes stand in for it",
            .project = "conformance",
            .board = "xtensa",
        },
    };
    uint8_t bytes[333];
    long size;

    rig_bridge_init(&bridge, &config);
    size_t count = rig_pipeline_init();
    while ((size = system_call(READ, 0, bytes, sizeof bytes)) > 0) {
        rig_bridge_receive(&bridge, bytes, (size_t)size);
        while (rig_bridge_input(&bridge, chunk, count) == RIG_BRIDGE_INJECTED) {
            rig_pipeline_process(chunk, count);
        }
    }
    system_call(EXIT, 0, NULL, 0);
}
