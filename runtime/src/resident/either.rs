//! An array on the host or the device.

/// An array on the host or the device.
pub struct Array;
