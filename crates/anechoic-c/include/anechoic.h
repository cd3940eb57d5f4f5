#ifndef ANECHOIC_H
#define ANECHOIC_H

/* Generated: cbindgen -c cbindgen.toml -o include/anechoic.h src/stream.rs */

#include <stddef.h>
#include <stdint.h>

// Restores audio as it arrives. Use each from one thread at a time. Once it is made, no successful call allocates or
// locks. Every function that takes one also takes NULL, and then fails or does nothing.
typedef struct AnechoicStream AnechoicStream;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a stream of interleaved channels, or returns NULL.
//
// `options` are the names and values of `anechoic stream`, in turn, such as `{"method", "wpe", "array", "true", NULL}`.
// NULL gives the defaults.
//
// # Safety
// `options` is NULL, or a list of C strings that ends with NULL.
AnechoicStream *anechoic_stream_new(uint32_t rate, uint32_t channels, const char *const *options);

// Frees a stream.
//
// # Safety
// It came from `anechoic_stream_new`, and is not used again.
void anechoic_stream_free(AnechoicStream *stream);

// Why this thread's last failed call failed. The text is valid until the next failure.
const char *anechoic_last_error(void);

// The frames by which the output lags the input.
size_t anechoic_stream_latency(const AnechoicStream *stream);

// The channels of the output: those of the input, or 1 with the option `array`.
uint32_t anechoic_stream_outputs(const AnechoicStream *stream);

// Takes any number of frames, and gives as many. Returns 0, or -1 on failure.
//
// # Safety
// Each buffer holds `frames` frames. They are the same buffer or do not overlap.
int anechoic_stream_process(AnechoicStream *stream, const float *input, float *output, size_t frames);

// Ends the audio: gives its last frames, and resets. Returns 0, or -1 on failure.
//
// # Safety
// `output` holds `anechoic_stream_latency` frames.
int anechoic_stream_flush(AnechoicStream *stream, float *output);

// Forgets all that was heard. Returns 0, or -1 on failure.
int anechoic_stream_reset(AnechoicStream *stream);

// Sets the most reverberation to remove, from 0 to 200 dB. Returns 0, or -1 on failure.
int anechoic_stream_set_reverb(AnechoicStream *stream, double decibels);

// Sets the most noise to remove, from 0 to 200 dB. Returns 0, or -1 on failure.
int anechoic_stream_set_noise(AnechoicStream *stream, double decibels);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ANECHOIC_H */
