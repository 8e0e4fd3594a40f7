/* A reference front end as a pipeline: samples in on stdin, and out on stdout. The linker's --wrap puts these
 * two functions in place of the native device's. */
#include <stdio.h>

#include "rig_pipeline.h"
#include "uplink.h"

void __wrap_rig_pipeline_emit(const int16_t *samples, size_t count)
{
    fwrite(samples, sizeof *samples, count, stdout);
}

int __wrap_main(void)
{
    int16_t frame[FRAME_SAMPLES];
    rig_pipeline_init();
    while (fread(frame, sizeof frame, 1, stdin)) {
        rig_pipeline_process(frame, FRAME_SAMPLES);
    }
    return 0;
}
