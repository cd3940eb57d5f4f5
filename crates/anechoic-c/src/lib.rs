//! [`anechoic::Stream`] as a C library, and on that a LADSPA plug-in. One shared object holds both.

#![allow(unsafe_code, reason = "C passes raw pointers")]

mod ladspa;
pub mod stream;
