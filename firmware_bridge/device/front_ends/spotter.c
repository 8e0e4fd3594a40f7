/* PocketSphinx listens for the phrases in the file KEYWORDS, and any of them raises the event LABEL. */
#include "spotter.h"

#include <pocketsphinx.h>
#include <stdio.h>
#include <stdlib.h>

#include "rig_pipeline.h"

#define ACOUSTIC_MODEL MODEL_DIR "/en-us/en-us"
#define DICTIONARY MODEL_DIR "/en-us/cmudict-en-us.dict"

static ps_decoder_t *decoder;

#ifdef POCKETSPHINX_5

static ps_decoder_t *new_decoder(void)
{
    ps_config_t *config = ps_config_init(NULL);
    ps_config_set_str(config, "hmm", ACOUSTIC_MODEL);
    ps_config_set_str(config, "dict", DICTIONARY);
    ps_config_set_str(config, "kws", KEYWORDS);
    ps_decoder_t *made = ps_init(config);
    ps_config_free(config);
    return made;
}

#else

#include <sphinxbase/err.h>

static ps_decoder_t *new_decoder(void)
{
    err_set_logfp(NULL);
    cmd_ln_t *config =
        cmd_ln_init(NULL, ps_args(), TRUE, "-hmm", ACOUSTIC_MODEL, "-dict", DICTIONARY, "-kws", KEYWORDS, NULL);
    ps_decoder_t *made = ps_init(config);
    cmd_ln_free_r(config);
    return made;
}

#endif

/* A new decoder, since one that has listened keeps its estimates of the noise and the channel. */
void spotter_reset(void)
{
    if (decoder) {
        ps_free(decoder);
    }
    if (!(decoder = new_decoder())) {
        fprintf(stderr, "PocketSphinx did not start. Check %s and %s.\n", ACOUSTIC_MODEL, KEYWORDS);
        exit(EXIT_FAILURE);
    }
    ps_start_utt(decoder);
}

void spotter_hear(const int16_t *samples, size_t count)
{
    ps_process_raw(decoder, samples, count, 0, 0);
    if (ps_get_hyp(decoder, NULL)) {
        rig_pipeline_event(LABEL);
        ps_end_utt(decoder); /* or it would go on giving this phrase */
        ps_start_utt(decoder);
    }
}
