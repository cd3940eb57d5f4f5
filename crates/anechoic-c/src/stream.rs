//! The C interface, from which `include/anechoic.h` is generated.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use anechoic::restore::Kind;
use anechoic::{Error, Options, Result, Stream};

/// Input is copied aside in pieces of this many frames, so that the output may overwrite it.
const PIECE: usize = 256;

/// Restores audio as it arrives. Use each from one thread at a time. Once it is made, no successful call allocates or
/// locks. Every function that takes one also takes NULL, and then fails or does nothing.
pub struct AnechoicStream {
    stream: Stream,
    piece: Vec<f32>,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Keeps any error or panic for `anechoic_last_error`.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "an internal error".into(),
    };
    LAST_ERROR.set(CString::new(message).unwrap_or_default());
    None
}

fn status(stream: Option<&mut AnechoicStream>, work: impl FnOnce(&mut AnechoicStream) -> Result<()>) -> c_int {
    guarded(|| work(stream.ok_or_else(|| null("stream"))?)).map_or(-1, |()| 0)
}

fn null(name: &str) -> Error {
    Error::Usage(format!("the {name} is NULL"))
}

unsafe fn read_options(mut list: *const *const c_char) -> Result<Options> {
    let text = |pointer: *const c_char| match pointer.is_null() {
        true => Err(null("last option's value")),
        false => Ok(unsafe { CStr::from_ptr(pointer) }.to_string_lossy()),
    };
    let mut options = Options::default();
    while let Some(&name) = unsafe { list.as_ref() }.filter(|name| !name.is_null()) {
        let (name, value) = (text(name)?, text(unsafe { *list.add(1) })?);
        if Options::parameter(&name)?.kind == Kind::Model {
            options.set(&name, std::fs::read(&*value).map_err(|error| Error::Input(format!("{value}: {error}")))?)?;
        } else {
            options.set(&name, &*value)?;
        }
        list = unsafe { list.add(2) };
    }
    Ok(options)
}

/// Makes a stream of interleaved channels, or returns NULL.
///
/// `options` are the names and values of `anechoic stream`, in turn, such as `{"method", "wpe", "array", "true", NULL}`.
/// NULL gives the defaults.
///
/// # Safety
/// `options` is NULL, or a list of C strings that ends with NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anechoic_stream_new(
    rate: u32,
    channels: u32,
    options: *const *const c_char,
) -> *mut AnechoicStream {
    let stream = guarded(|| Stream::new(rate, channels as usize, &unsafe { read_options(options) }?));
    let boxed = |stream: Stream| Box::new(AnechoicStream { piece: vec![0.0; PIECE * stream.inputs()], stream });
    stream.map(boxed).map_or(ptr::null_mut(), Box::into_raw)
}

/// Frees a stream.
///
/// # Safety
/// It came from `anechoic_stream_new`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anechoic_stream_free(stream: *mut AnechoicStream) {
    if !stream.is_null() {
        drop(unsafe { Box::from_raw(stream) });
    }
}

/// Why this thread's last failed call failed. The text is valid until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn anechoic_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

/// The frames by which the output lags the input.
#[unsafe(no_mangle)]
pub extern "C" fn anechoic_stream_latency(stream: Option<&AnechoicStream>) -> usize {
    stream.map_or(0, |own| own.stream.latency())
}

/// The channels of the output: those of the input, or 1 with the option `array`.
#[unsafe(no_mangle)]
pub extern "C" fn anechoic_stream_outputs(stream: Option<&AnechoicStream>) -> u32 {
    stream.map_or(0, |own| own.stream.outputs() as u32)
}

/// Takes any number of frames, and gives as many. Returns 0, or -1 on failure.
///
/// # Safety
/// Each buffer holds `frames` frames. They are the same buffer or do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anechoic_stream_process(
    stream: Option<&mut AnechoicStream>,
    input: *const f32,
    output: *mut f32,
    frames: usize,
) -> c_int {
    status(stream, |AnechoicStream { stream, piece }| {
        if frames > 0 && (input.is_null() || output.is_null()) {
            return Err(null("input or the output"));
        }
        let (inputs, outputs) = (stream.inputs(), stream.outputs());
        (0..frames).step_by(PIECE).try_for_each(|first| {
            let count = PIECE.min(frames - first);
            let piece = &mut piece[..count * inputs];
            piece.copy_from_slice(unsafe { slice::from_raw_parts(input.add(first * inputs), piece.len()) });
            stream.process(piece, unsafe { slice::from_raw_parts_mut(output.add(first * outputs), count * outputs) })
        })
    })
}

/// Ends the audio: gives its last frames, and resets. Returns 0, or -1 on failure.
///
/// # Safety
/// `output` holds `anechoic_stream_latency` frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anechoic_stream_flush(stream: Option<&mut AnechoicStream>, output: *mut f32) -> c_int {
    status(stream, |AnechoicStream { stream, .. }| match output.is_null() {
        true => Err(null("output")),
        false => stream.flush(unsafe { slice::from_raw_parts_mut(output, stream.latency() * stream.outputs()) }),
    })
}

/// Forgets all that was heard. Returns 0, or -1 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn anechoic_stream_reset(stream: Option<&mut AnechoicStream>) -> c_int {
    status(stream, |own| {
        own.stream.reset();
        Ok(())
    })
}

/// Sets the most reverberation to remove, from 0 to 200 dB. Returns 0, or -1 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn anechoic_stream_set_reverb(stream: Option<&mut AnechoicStream>, decibels: f64) -> c_int {
    status(stream, |own| own.stream.set_reverb(decibels))
}

/// Sets the most noise to remove, from 0 to 200 dB. Returns 0, or -1 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn anechoic_stream_set_noise(stream: Option<&mut AnechoicStream>, decibels: f64) -> c_int {
    status(stream, |own| own.stream.set_noise(decibels))
}
