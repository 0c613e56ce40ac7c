//! rowjet.
