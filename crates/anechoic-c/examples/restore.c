/* Restores one channel of raw 32-bit floats at 48 kHz, from standard input to standard output.
   Its arguments are options, such as: noise 12 */

#include <stdio.h>
#include <stdlib.h>

#include "anechoic.h"

enum { CHUNK = 480 };

int main(int count, char **arguments) {
    (void)count;
    AnechoicStream *stream = anechoic_stream_new(48000, 1, (const char *const *)arguments + 1);
    if (!stream) {
        fprintf(stderr, "%s\n", anechoic_last_error());
        return 2;
    }

    float samples[CHUNK];
    size_t frames;
    int failed = 0;
    while (!failed && (frames = fread(samples, sizeof *samples, CHUNK, stdin)) > 0) {
        failed = anechoic_stream_process(stream, samples, samples, frames) ||
                 fwrite(samples, sizeof *samples, frames, stdout) < frames;
    }

    frames = anechoic_stream_latency(stream);
    float *tail = malloc(frames * sizeof *tail);
    failed = failed || anechoic_stream_flush(stream, tail) || fwrite(tail, sizeof *tail, frames, stdout) < frames;
    free(tail);
    anechoic_stream_free(stream);
    return failed;
}
