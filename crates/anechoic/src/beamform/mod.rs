//! Beamformers: several microphones combined into one.
