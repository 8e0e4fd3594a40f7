/* A 100 Hz high-pass, then speexdsp's echo canceller if there is a reference, its noise suppressor and its AGC. */
#include <math.h>
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>

#include "channels.h"
#include "rig_pipeline.h"
#include "uplink.h"

#ifndef MAX_GAIN_DB
#define MAX_GAIN_DB 30
#endif

enum { ECHO_TAIL_SAMPLES = 2048 };
static const float POLE = 0.9615f;

static SpeexEchoState *canceller;
static SpeexPreprocessState *preprocessor;
static float last_in, last_out;

static void set(int request, spx_int32_t value)
{
    speex_preprocess_ctl(preprocessor, request, &value);
}

static void reset(void)
{
    if (preprocessor) { /* the library has no reset of its own */
        speex_preprocess_state_destroy(preprocessor);
    }
    preprocessor = speex_preprocess_state_init(FRAME_SAMPLES, RATE_HZ);
    set(SPEEX_PREPROCESS_SET_DENOISE, SUPPRESS);
    set(SPEEX_PREPROCESS_SET_AGC, 1);
    set(SPEEX_PREPROCESS_SET_AGC_MAX_GAIN, MAX_GAIN_DB);
    if (canceller) {
        speex_echo_state_destroy(canceller);
    }
    if (channels_have_reference()) {
        canceller = speex_echo_state_init(FRAME_SAMPLES, ECHO_TAIL_SAMPLES);
        speex_echo_ctl(canceller, SPEEX_ECHO_SET_SAMPLING_RATE, &(int){RATE_HZ});
        speex_preprocess_ctl(preprocessor, SPEEX_PREPROCESS_SET_ECHO_STATE, canceller);
    }
    last_in = last_out = 0;
    uplink_reset();
}

static int16_t high_pass(int16_t sample)
{
    last_out = POLE * (last_out + sample - last_in);
    last_in = sample;
    return (int16_t)lrintf(fmaxf(INT16_MIN, fminf(last_out, INT16_MAX)));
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
    int16_t mix[FRAME_SAMPLES], reference[FRAME_SAMPLES];
    channels_split(samples, mix, reference);
    for (size_t i = 0; i < count; i++) {
        samples[i] = mix[i] = high_pass(mix[i]);
    }
    if (canceller) {
        speex_echo_cancellation(canceller, mix, reference, samples);
    }
    speex_preprocess_run(preprocessor, samples);
    uplink_send(samples);
}
