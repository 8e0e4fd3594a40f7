/* A front end that does nothing, for the faults of benchmarks/faulty_uplink.c alone. */
#include "rig_pipeline.h"
#include "uplink.h"

size_t rig_pipeline_init(void)
{
    return FRAME_SAMPLES;
}

void rig_pipeline_process(int16_t *samples, size_t count)
{
    (void)count;
    uplink_send(samples);
}
