#include "uplink.h"

#include "rig_pipeline.h"

#ifdef KEYWORDS
#include "spotter.h"
#else
#define spotter_reset() ((void)0)
#define spotter_hear(samples, count) ((void)0)
#endif

static void deliver(const int16_t *samples, size_t count)
{
    rig_pipeline_emit(samples, count);
    spotter_hear(samples, count);
}

#if OPUS_BPS

#include <opus.h>
#include <stdio.h>
#include <stdlib.h>

static OpusEncoder *encoder;
static OpusDecoder *decoder;

static int checked(int result)
{
    if (result < 0) {
        fprintf(stderr, "Opus: %s\n", opus_strerror(result));
        exit(EXIT_FAILURE);
    }
    return result;
}

void uplink_reset(void)
{
    int error;
    spotter_reset();
    if (encoder) {
        opus_encoder_destroy(encoder);
        opus_decoder_destroy(decoder);
    }
    encoder = opus_encoder_create(RATE_HZ, 1, OPUS_APPLICATION_VOIP, &error);
    checked(error);
    decoder = opus_decoder_create(RATE_HZ, 1, &error);
    checked(error);
    checked(opus_encoder_ctl(encoder, OPUS_SET_BITRATE(OPUS_BPS)));
}

void uplink_send(int16_t frame[FRAME_SAMPLES])
{
    unsigned char packet[1500];
    int bytes = checked(opus_encode(encoder, frame, FRAME_SAMPLES, packet, sizeof packet));
    deliver(frame, (size_t)checked(opus_decode(decoder, packet, bytes, frame, FRAME_SAMPLES, 0)));
}

#else

void uplink_reset(void)
{
    spotter_reset();
}

void uplink_send(int16_t frame[FRAME_SAMPLES])
{
    deliver(frame, FRAME_SAMPLES);
}

#endif
