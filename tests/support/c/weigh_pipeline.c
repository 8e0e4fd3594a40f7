/* Takes the layout in $LAYOUT, and gives the sum of its channels, each times its number from 1. */
#include <stdlib.h>
#include <string.h>

#include "rig_pipeline.h"

enum { CHUNK_SAMPLES = 2000, LOUD = 2000 };

static size_t channels;

size_t rig_pipeline_init(void)
{
    rig_pipeline_declare_channels(getenv("LAYOUT"));
    channels = strlen(getenv("LAYOUT"));
    return CHUNK_SAMPLES;
}

void rig_pipeline_process(int16_t *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int sum = 0;
        for (size_t channel = 0; channel < channels; channel++) {
            int sample = samples[i * channels + channel];
            sum += sample * (int)(channel + 1);
            if (sample == LOUD) {
                rig_pipeline_event("loud");
            }
        }
        samples[i] = (int16_t)sum;
    }
    rig_pipeline_emit(samples, count);
}
