"""The training recipe for anechoic's speech model. See docs/training.md."""
