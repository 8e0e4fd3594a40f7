/* The audio path of the native device. Define the first two functions around your firmware's DSP. */
#ifndef RIG_PIPELINE_H
#define RIG_PIPELINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Called once, as at boot.
 * Returns how many samples each call of rig_pipeline_process() gets, from 1 to 2048. */
size_t rig_pipeline_init(void);

/* Take the next chunk of 16 kHz audio: `count` samples of each channel, interleaved. There is one channel
 * unless more were declared. It may be changed in place. */
void rig_pipeline_process(int16_t *samples, size_t count);

/* Provided by the device. Call it from rig_pipeline_process() with whatever mono output is ready. */
void rig_pipeline_emit(const int16_t *samples, size_t count);

/* Provided by the device. Call it from rig_pipeline_process() with each decision, such as a wake word or a
 * command. `label` is cut at 32 bytes. */
void rig_pipeline_event(const char *label);

/* Provided by the device, and optional. Call it from rig_pipeline_init() with a function that puts all of
 * the pipeline as it is at boot. The rig uses it where it cannot start the program afresh: behind a port. */
void rig_pipeline_offer_reset(void (*reset)(void));

/* Provided by the device, and optional. Call it from rig_pipeline_init() with a letter for each input channel,
 * such as "MMR": M is a microphone, R the loudspeaker's reference, and N is unused. */
void rig_pipeline_declare_channels(const char *layout);

#ifdef __cplusplus
}
#endif

#endif
