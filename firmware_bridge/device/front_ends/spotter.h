/* A keyword spotter on the front end's output, when KEYWORDS is defined. */
#ifndef SPOTTER_H
#define SPOTTER_H

#include <stddef.h>
#include <stdint.h>

void spotter_reset(void); /* also before the first frame */
void spotter_hear(const int16_t *samples, size_t count);

#endif
