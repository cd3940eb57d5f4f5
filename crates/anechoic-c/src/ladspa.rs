//! The LADSPA plug-ins `anechoic_mono` and `anechoic_stereo`, which run `live`.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::ptr;

use crate::stream::*;

const INPUT: c_int = 0x1;
const OUTPUT: c_int = 0x2;
const CONTROL: c_int = 0x4;
const AUDIO: c_int = 0x8;
const HARD_REAL_TIME: c_int = 0x4;
const BOUNDED: c_int = 0x1 | 0x2;
const DEFAULT_MIDDLE: c_int = 0xC0;

/// The ports are these controls, and then an input and an output for each channel.
const REVERB: usize = 0;
const NOISE: usize = 1;
const LATENCY: usize = 2;
const CONTROLS: usize = 3;
const MOST_PORTS: usize = CONTROLS + 4;
/// A control's default can only be a fixed share of its range, so this is twice the default of `live`.
const LARGEST_CAP: f32 = 80.0;
/// Channels are interleaved in pieces of this many frames.
const PIECE: usize = 256;

#[repr(C)]
#[derive(Clone, Copy)]
struct Range {
    hints: c_int,
    lowest: f32,
    highest: f32,
}

#[repr(C)]
struct Descriptor {
    id: c_ulong,
    label: *const c_char,
    properties: c_int,
    name: *const c_char,
    maker: *const c_char,
    copyright: *const c_char,
    port_count: c_ulong,
    port_kinds: *const c_int,
    port_names: *const *const c_char,
    port_ranges: *const Range,
    own_data: *const c_void,
    instantiate: extern "C" fn(&Descriptor, c_ulong) -> Option<Box<Instance>>,
    connect_port: extern "C" fn(&mut Instance, c_ulong, *mut f32),
    activate: extern "C" fn(&mut Instance),
    run: unsafe extern "C" fn(&mut Instance, c_ulong),
    run_adding: *const c_void,
    set_run_adding_gain: *const c_void,
    deactivate: *const c_void,
    cleanup: extern "C" fn(Option<Box<Instance>>),
}

// Every pointer in it leads to constant data.
unsafe impl Sync for Descriptor {}

const fn descriptor(
    id: c_ulong,
    label: &'static CStr,
    name: &'static CStr,
    ports: &'static [*const c_char],
) -> Descriptor {
    const CAP: Range = Range { hints: BOUNDED | DEFAULT_MIDDLE, lowest: 0.0, highest: LARGEST_CAP };
    const ANY: Range = Range { hints: 0, lowest: 0.0, highest: 0.0 };
    const RANGES: &[Range; MOST_PORTS] = &[CAP, CAP, ANY, ANY, ANY, ANY, ANY];
    const KINDS: &[c_int; MOST_PORTS] = &[
        INPUT | CONTROL,
        INPUT | CONTROL,
        OUTPUT | CONTROL,
        INPUT | AUDIO,
        OUTPUT | AUDIO,
        INPUT | AUDIO,
        OUTPUT | AUDIO,
    ];
    Descriptor {
        id,
        label: label.as_ptr(),
        properties: HARD_REAL_TIME,
        name: name.as_ptr(),
        maker: c"anechoic".as_ptr(),
        copyright: c"MIT OR Apache-2.0".as_ptr(),
        port_count: ports.len() as c_ulong,
        port_kinds: KINDS.as_ptr(),
        port_names: ports.as_ptr(),
        port_ranges: RANGES.as_ptr(),
        own_data: ptr::null(),
        instantiate,
        connect_port,
        activate,
        run,
        run_adding: ptr::null(),
        set_run_adding_gain: ptr::null(),
        deactivate: ptr::null(),
        cleanup,
    }
}

/// Hosts make up for the delay that they find in a port called `latency`.
macro_rules! ports {
    ($($audio:literal),*) => {
        &[c"Reverb (dB)".as_ptr(), c"Noise (dB)".as_ptr(), c"latency".as_ptr(), $($audio.as_ptr()),*]
    };
}

static DESCRIPTORS: [Descriptor; 2] = [
    descriptor(0xA9_EC01, c"anechoic_mono", c"anechoic (mono)", ports![c"Input", c"Output"]),
    descriptor(
        0xA9_EC02,
        c"anechoic_stereo",
        c"anechoic (stereo)",
        ports![c"Input L", c"Output L", c"Input R", c"Output R"],
    ),
];

#[unsafe(no_mangle)]
extern "C" fn ladspa_descriptor(index: c_ulong) -> Option<&'static Descriptor> {
    DESCRIPTORS.get(index as usize)
}

struct Instance {
    stream: Box<AnechoicStream>,
    channels: usize,
    ports: [*mut f32; MOST_PORTS],
}

extern "C" fn instantiate(descriptor: &Descriptor, rate: c_ulong) -> Option<Box<Instance>> {
    let channels = (descriptor.port_count as usize - CONTROLS) / 2;
    let stream = unsafe { anechoic_stream_new(u32::try_from(rate).ok()?, channels as u32, ptr::null()) };
    let stream = (!stream.is_null()).then(|| unsafe { Box::from_raw(stream) })?;
    Some(Box::new(Instance { stream, channels, ports: [ptr::null_mut(); MOST_PORTS] }))
}

extern "C" fn connect_port(instance: &mut Instance, port: c_ulong, data: *mut f32) {
    if let Some(port) = instance.ports.get_mut(port as usize) {
        *port = data;
    }
}

extern "C" fn activate(instance: &mut Instance) {
    anechoic_stream_reset(Some(&mut instance.stream));
}

/// The host may give an input and an output the same buffer, so they are reached only through pointers.
unsafe extern "C" fn run(instance: &mut Instance, frames: c_ulong) {
    let Instance { ref mut stream, channels, ports } = *instance;
    let cap =
        |port: usize| unsafe { ports[port].as_ref() }.filter(|cap| !cap.is_nan()).map(|cap| cap.clamp(0.0, 200.0));
    if let Some(decibels) = cap(REVERB) {
        anechoic_stream_set_reverb(Some(stream), decibels.into());
    }
    if let Some(decibels) = cap(NOISE) {
        anechoic_stream_set_noise(Some(stream), decibels.into());
    }
    if let Some(latency) = unsafe { ports[LATENCY].as_mut() } {
        *latency = anechoic_stream_latency(Some(stream)) as f32;
    }
    let audio = &ports[CONTROLS..][..2 * channels];
    if audio.iter().any(|port| port.is_null()) {
        return;
    }
    let mut piece = [0.0; 2 * PIECE];
    for first in (0..frames as usize).step_by(PIECE) {
        let count = PIECE.min(frames as usize - first);
        let piece = &mut piece[..count * channels];
        let place =
            |index: usize, side: usize| unsafe { audio[2 * (index % channels) + side].add(first + index / channels) };
        piece.iter_mut().enumerate().for_each(|(index, sample)| *sample = unsafe { place(index, 0).read() });
        let samples = piece.as_mut_ptr();
        unsafe { anechoic_stream_process(Some(stream), samples, samples, count) };
        piece.iter().enumerate().for_each(|(index, &sample)| unsafe { place(index, 1).write(sample) });
    }
}

extern "C" fn cleanup(_: Option<Box<Instance>>) {}
