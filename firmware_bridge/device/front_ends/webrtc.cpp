// WebRTC's high-pass, its echo canceller if there is a reference, and its noise suppressor and adaptive digital AGC.
#include <cstdio>
#include <cstdlib>

#ifdef WEBRTC_1
#include <modules/audio_processing/include/audio_processing.h>
#else
#include <webrtc/modules/audio_processing/include/audio_processing.h>
#include <webrtc/modules/interface/module_common_types.h>

#include <algorithm>
#include <memory>
#endif

#include "channels.h"
#include "rig_pipeline.h"
#include "uplink.h"

// Of its compressor, which gives that much to the quietest sound. The AGC's slow stage adds to it.
#ifndef MAX_GAIN_DB
#define MAX_GAIN_DB 18
#endif

namespace {

using webrtc::AudioProcessing;

constexpr size_t STEP_SAMPLES = RATE_HZ / 100;  // the library takes 10 ms at a time
constexpr int STARTING_STEPS = 10;

void check(int result)
{
    if (result != AudioProcessing::kNoError) {
        std::fprintf(stderr, "WebRTC's audio processing gave error %d\n", result);
        std::exit(EXIT_FAILURE);
    }
}

#ifdef WEBRTC_1

rtc::scoped_refptr<AudioProcessing> processor;

void create()
{
    AudioProcessing::Config config;
    config.high_pass_filter.enabled = true;
    config.echo_canceller.enabled = channels_have_reference();
    config.noise_suppression.enabled = SUPPRESS;
    config.noise_suppression.level = AudioProcessing::Config::NoiseSuppression::kHigh;
    config.gain_controller1.enabled = true;
    config.gain_controller1.mode = AudioProcessing::Config::GainController1::kAdaptiveDigital;
    config.gain_controller1.compression_gain_db = MAX_GAIN_DB;
    config.gain_controller1.analog_gain_controller.enabled = false;
    processor = webrtc::AudioProcessingBuilder().Create();
    processor->ApplyConfig(config);
}

void step(int16_t *samples, int16_t *reference)
{
    const webrtc::StreamConfig format(RATE_HZ, 1);
    if (channels_have_reference()) {
        check(processor->ProcessReverseStream(reference, format, format, reference));
        check(processor->set_stream_delay_ms(0));
    }
    check(processor->ProcessStream(samples, format, format, samples));
}

#else

std::unique_ptr<AudioProcessing> processor;

void create()
{
    webrtc::Config config;
    config.Set(new webrtc::ExperimentalAgc(false));
    processor.reset(AudioProcessing::Create(config));
    check(processor->high_pass_filter()->Enable(true));
    check(processor->echo_cancellation()->Enable(channels_have_reference()));
    check(processor->noise_suppression()->set_level(webrtc::NoiseSuppression::kHigh));
    check(processor->noise_suppression()->Enable(SUPPRESS));
    check(processor->gain_control()->set_mode(webrtc::GainControl::kAdaptiveDigital));
    check(processor->gain_control()->set_compression_gain_db(MAX_GAIN_DB));
    check(processor->gain_control()->Enable(true));
}

void step(int16_t *samples, int16_t *reference)
{
    static webrtc::AudioFrame frame;
    frame.sample_rate_hz_ = RATE_HZ;
    frame.num_channels_ = 1;
    frame.samples_per_channel_ = STEP_SAMPLES;
    if (channels_have_reference()) {
        std::copy_n(reference, STEP_SAMPLES, frame.data_);
        check(processor->AnalyzeReverseStream(&frame));
        check(processor->set_stream_delay_ms(0));
    }
    std::copy_n(samples, STEP_SAMPLES, frame.data_);
    check(processor->ProcessStream(&frame));
    std::copy_n(frame.data_, STEP_SAMPLES, samples);
}

#endif

void reset()
{
    create();
    // The canceller passes its first frames straight through, and then adds 7 ms of delay, which would be
    // heard as audio that is repeated. So it gets over that on silence.
    for (int done = 0; channels_have_reference() && done < STARTING_STEPS; done++) {
        int16_t samples[STEP_SAMPLES] = {}, reference[STEP_SAMPLES] = {};
        step(samples, reference);
    }
    uplink_reset();
}

}  // namespace

size_t rig_pipeline_init()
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
    for (size_t at = 0; at < count; at += STEP_SAMPLES) {
        step(mix + at, reference + at);
    }
    uplink_send(mix);
}
