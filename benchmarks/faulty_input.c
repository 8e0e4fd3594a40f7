/* Faults in how a reference front end reads its channels, chosen by CPPFLAGS. Its layout has to be MRMN.
 * The linker's --wrap puts this between the bridge and the front end. */
#include "rig_pipeline.h"

#ifndef MIC1_PERCENT
#define MIC1_PERCENT 100
#endif
#ifndef MIC2_PERCENT
#define MIC2_PERCENT 100
#endif
#ifndef REFERENCE_PERCENT
#define REFERENCE_PERCENT 100
#endif
#ifndef LATE_MS
#define LATE_MS 0 /* of the reference */
#endif
#ifndef SWAPPED
#define SWAPPED REFERENCE /* the channel that changes places with the reference */
#endif

enum { MIC1, REFERENCE, MIC2, UNUSED, LAYOUT_CHANNELS, LATE_SAMPLES = 16 * LATE_MS };

void __real_rig_pipeline_process(int16_t *samples, size_t count);

static int16_t scaled(int16_t sample, int percent)
{
    int32_t value = sample * percent / 100;
    return (int16_t)(value > INT16_MAX ? INT16_MAX : value < INT16_MIN ? INT16_MIN : value);
}

void __wrap_rig_pipeline_process(int16_t *samples, size_t count)
{
    static int16_t line[LATE_SAMPLES + 1];
    static size_t at;

    for (int16_t *moment = samples; moment < samples + count * LAYOUT_CHANNELS; moment += LAYOUT_CHANNELS) {
        moment[MIC1] = scaled(moment[MIC1], MIC1_PERCENT);
        moment[MIC2] = scaled(moment[MIC2], MIC2_PERCENT);
        line[at] = scaled(moment[REFERENCE], REFERENCE_PERCENT);
        at = (at + 1) % (LATE_SAMPLES + 1);
        moment[REFERENCE] = moment[SWAPPED];
        moment[SWAPPED] = line[at];
    }
    __real_rig_pipeline_process(samples, count);
}
