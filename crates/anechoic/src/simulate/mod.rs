//! Simulated rooms, noise and channels.
