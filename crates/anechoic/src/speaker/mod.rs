//! Speaker recognition.
