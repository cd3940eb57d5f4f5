//! Scores against a reference, and blind analysis of a recording.
