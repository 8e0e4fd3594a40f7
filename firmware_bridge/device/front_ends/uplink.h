/* The end of a reference front end: straight out, or through Opus and back when OPUS_BPS is not 0. */
#ifndef UPLINK_H
#define UPLINK_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { RATE_HZ = 16000, FRAME_SAMPLES = 320 };

void uplink_reset(void); /* also before the first frame */
void uplink_send(int16_t frame[FRAME_SAMPLES]);

#ifdef __cplusplus
}
#endif

#endif
