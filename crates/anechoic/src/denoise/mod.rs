//! Noise suppression on spectra.
