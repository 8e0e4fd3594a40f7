/* The input of a reference front end: mono, or the interleaved channels that CHANNELS lays out. */
#ifndef CHANNELS_H
#define CHANNELS_H

#include <string.h>

#include "rig_pipeline.h"
#include "uplink.h"

#ifndef CHANNELS
#define CHANNELS ""
#endif

static inline void channels_declare(void)
{
    if (CHANNELS[0]) {
        rig_pipeline_declare_channels(CHANNELS);
    }
}

static inline int channels_have_reference(void)
{
    return strchr(CHANNELS, 'R') != NULL;
}

/* The mean of the microphones, which is a beam that points straight ahead, and the reference. */
static inline void channels_split(const int16_t *samples, int16_t mix[FRAME_SAMPLES],
                                  int16_t reference[FRAME_SAMPLES])
{
    for (int i = 0; i < FRAME_SAMPLES; i++) {
        int sum = 0, microphones = 0;
        reference[i] = 0;
        for (const char *role = CHANNELS[0] ? CHANNELS : "M"; *role; role++, samples++) {
            if (*role == 'M') {
                sum += *samples;
                microphones++;
            } else if (*role == 'R') {
                reference[i] = *samples;
            }
        }
        mix[i] = (int16_t)(sum / microphones);
    }
}

#endif
