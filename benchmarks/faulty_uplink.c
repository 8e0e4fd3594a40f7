/* The end of a reference front end, with the faults that CPPFLAGS choose. Its clock runs from boot. */
#include <string.h>

#include "rig_pipeline.h"
#include "uplink.h"

#ifndef PERCENT
#define PERCENT 100 /* of gain. What no longer fits in 16 bits wraps round */
#endif
#ifndef LOSE_EVERY_S
#define LOSE_EVERY_S 1000000
#endif
#ifndef ZEROS_AFTER_S
#define ZEROS_AFTER_S 1000000
#endif
#ifndef FAINT_AFTER_S
#define FAINT_AFTER_S 1000000
#endif
#ifndef FAINT_PERCENT
#define FAINT_PERCENT 5.6 /* 25 dB down */
#endif

enum { FRAMES_A_SECOND = RATE_HZ / FRAME_SAMPLES };

void uplink_reset(void)
{
}

void uplink_send(int16_t frame[FRAME_SAMPLES])
{
    static long number;
    long second = ++number / FRAMES_A_SECOND;
    double gain = PERCENT / 100.0 * (second >= FAINT_AFTER_S ? FAINT_PERCENT / 100.0 : 1);

    for (int i = 0; i < FRAME_SAMPLES; i++) {
        frame[i] = (int16_t)(int32_t)(frame[i] * gain);
    }
    if (second >= ZEROS_AFTER_S && number % 3 == 0) {
        memset(frame, 0, FRAME_SAMPLES * sizeof *frame);
    }
    if (number % (LOSE_EVERY_S * FRAMES_A_SECOND) != 0) {
        rig_pipeline_emit(frame, FRAME_SAMPLES);
    }
}
