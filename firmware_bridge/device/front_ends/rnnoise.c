/* RNNoise, a neural noise suppressor, with no AGC. It works at 48 kHz, so speexdsp resamples on both sides. */
#include <math.h>
#include <speex/speex_resampler.h>

#include "channels.h"
#include "rig_pipeline.h"
#include "uplink.h"

/* pyrnnoise brings the library, but not its header. */
struct DenoiseState *rnnoise_create(void *model);
void rnnoise_destroy(struct DenoiseState *state);
float rnnoise_process_frame(struct DenoiseState *state, float *out, const float *in);

enum { FAST_HZ = 48000, FAST_SAMPLES = FRAME_SAMPLES * (FAST_HZ / RATE_HZ), RNNOISE_SAMPLES = 480 };

static struct DenoiseState *suppressor;
static SpeexResamplerState *up, *down;

static void reset(void)
{
    if (suppressor) {
        rnnoise_destroy(suppressor);
        speex_resampler_destroy(up);
        speex_resampler_destroy(down);
    }
    suppressor = rnnoise_create(NULL);
    up = speex_resampler_init(1, RATE_HZ, FAST_HZ, SPEEX_RESAMPLER_QUALITY_DESKTOP, NULL);
    down = speex_resampler_init(1, FAST_HZ, RATE_HZ, SPEEX_RESAMPLER_QUALITY_DESKTOP, NULL);
    uplink_reset();
}

static void resample(SpeexResamplerState *state, const float *in, spx_uint32_t given, float *out,
                     spx_uint32_t wanted)
{
    speex_resampler_process_float(state, 0, in, &given, out, &wanted);
}

size_t rig_pipeline_init(void)
{
    channels_declare();
    reset();
    if (OFFER_RESET) {
        rig_pipeline_offer_reset(reset);
    }
    return FRAME_SAMPLES;
}

void rig_pipeline_process(int16_t *samples, size_t count)
{
    int16_t mix[FRAME_SAMPLES], unused_reference[FRAME_SAMPLES];
    float slow[FRAME_SAMPLES], fast[FAST_SAMPLES];
    channels_split(samples, mix, unused_reference);
    for (size_t i = 0; i < count; i++) {
        slow[i] = mix[i];
    }
    resample(up, slow, FRAME_SAMPLES, fast, FAST_SAMPLES);
    for (float *part = fast; SUPPRESS && part < fast + FAST_SAMPLES; part += RNNOISE_SAMPLES) {
        rnnoise_process_frame(suppressor, part, part);
    }
    resample(down, fast, FAST_SAMPLES, slow, FRAME_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        samples[i] = (int16_t)lrintf(fmaxf(INT16_MIN, fminf(slow[i], INT16_MAX)));
    }
    uplink_send(samples);
}
