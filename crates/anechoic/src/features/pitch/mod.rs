//! Fundamental frequency and voicing.
