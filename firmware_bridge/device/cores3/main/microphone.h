/* The CoreS3's two microphones, at 16 kHz. Any failure aborts: a deaf device must not look alive. */
#ifndef MICROPHONE_H
#define MICROPHONE_H

#include <stdint.h>

#define MICROPHONES 2

/* Of each. Also the size of a DMA buffer: a read that ends inside one can lose the rest unreported. */
#define MICROPHONE_CHUNK_SAMPLES 256

void microphone_start(void);
/* Interleaved: the left slot, then the right. */
void microphone_read_both(int16_t samples[MICROPHONES * MICROPHONE_CHUNK_SAMPLES]);

#endif
