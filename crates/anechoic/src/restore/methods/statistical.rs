//! Rows of the method table.

pub(in crate::restore) const ROWS: &[crate::restore::Method] = &[];
