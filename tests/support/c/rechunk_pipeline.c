/* Changes no sample, but takes 256 at a time and gives 700, which is more than a frame holds. */
#include "rig_pipeline.h"

static int16_t out[700];
static size_t out_count;

size_t rig_pipeline_init(void)
{
    return 256;
}

void rig_pipeline_process(int16_t *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        out[out_count++] = samples[i];
        if (out_count == sizeof out / sizeof *out) {
            rig_pipeline_emit(out, out_count);
            out_count = 0;
        }
    }
}
