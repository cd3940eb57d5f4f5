//! `auto`: the default.

use crate::restore::Method;

pub(in crate::restore) const AUTO: Method = Method { name: "auto", ..super::wpe::WPE };
